// A finished network. Prediction fuses the encoding, the product, the activation and the output
// layer over small tiles, with the nodes along the SIMD lanes: one row is as efficient as many,
// and a row's result does not depend on its neighbours.
#pragma once

#include <variant>

#include "growelm/base/team.hpp"
#include "growelm/data/encoding.hpp"
#include "growelm/model/activations.hpp"
#include "growelm/model/boxes.hpp"
#include "growelm/model/sparse_product.hpp"

namespace growelm::GROWELM_SIMD {

enum class Link { identity, log };  // under the second, a prediction is exp(output)

// The rows of `coef` beyond so many nodes and boxes. Throws unless they are none, or one a feature.
Index count_links(const Encoding& encoding, Index nodes, const ConstBlock<double>& coef);

class Network {
 public:
  // `nodes_t` is [w; b]ᵀ, (L, features + 1). `coef` is (links + L + boxes, m), with a direct link
  // for every feature or for none. A box counts as a node, and as a feature too.
  Network(Encoding encoding, const Activation& activation, const ConstBlock<double>& nodes_t,
          std::vector<Box> boxes, const ConstBlock<double>& coef, Vector intercept, Link link,
          Precision precision);
  Network(const Network&) = delete;

  const Encoding& encoding() const { return encoding_; }
  Index nodes() const { return links_ + nodes_ + boxes_.size(); }
  Index features() const { return encoding_.size() + boxes_.size(); }
  Index outputs() const { return intercept_.size(); }
  double multiplications(Index rows) const;

  // Each writes a row-major array: (N, m), (N, L) and (N, features). Without a team, the work is
  // done on this thread. Each returns whether x held a value outside its column's usual range.
  bool predict(const Table& x, double* out, Team* team) const;
  bool hidden(const Table& x, double* out, Team* team) const;
  bool encode(const Table& x, double* out, Team* team) const;

 private:
  template <class T>
  struct Layers {
    Buffer<T> lifted;  // (L, lifted features), with L padded by nodes of no weight
    Buffer<T> coef;    // (L, m), over coef_scale_
    Buffer<T> links;   // likewise
    Buffer<T> z0;      // for sparse rows
  };
  template <class T>
  Layers<T> make_layers(const ConstBlock<double>& nodes_t, const ConstBlock<double>& coef) const;
  template <class T, class Use, class Finish>
  bool sweep(const Layers<T>& layers, const Table& x, Team* team, Use use, Finish finish) const;

  Encoding encoding_;
  const Activation& activation_;
  Link link_;
  Index nodes_, links_;
  Boxes boxes_;
  std::optional<SparseEncoding> sparse_;  // if the outputs need only the nodes
  Vector intercept_, coef_scale_;
  std::variant<Layers<float>, Layers<double>> layers_;
};

}  // namespace growelm::GROWELM_SIMD
