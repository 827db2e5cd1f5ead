#include "growelm/model/explainer.hpp"

#include "growelm/linalg/products.hpp"
#include "growelm/model/network.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// Each path costs about as much as a prediction, for each output.
constexpr Index kPaths = 6, kExplainRows = 96;
constexpr double kLeastRise = 1e-11;  // below it, the slope at the start stands for the secant

std::vector<Index> columns_of_features(const Encoding& encoding) {
  std::vector<Index> columns;
  for (const Feature& feature : encoding.features)
    columns.push_back(feature.column < encoding.columns
                          ? feature.column
                          : encoding.dials[feature.column - encoding.columns].column);
  return columns;
}

Matrix<double> encoded_rows(const Encoding& encoding, const Table& x) {
  if (x.rows == 0 || x.cols != encoding.columns)
    throw std::invalid_argument("The background does not match the network's columns.");
  Matrix<double> features(x.rows, encoding.size());
  for (Index row = 0; row < x.rows; row += kExplainRows)
    encoding.apply<double>(x, row, features.middleRows(row, std::min(kExplainRows, x.rows - row)));
  return features;
}

}  // namespace

// For one tile of rows.
struct Explainer::Room {
  Room(Index lifted, Index nodes, Index shares)
      : inputs(kExplainRows, lifted),
        pull(kExplainRows, lifted),
        z(kExplainRows, nodes),
        h(kExplainRows, nodes),
        slope(kExplainRows, nodes),
        weighted(kExplainRows, nodes),
        shares(kExplainRows, shares) {}

  Buffer<double> inputs, pull, z, h, slope, weighted, shares;
};

Explainer::Explainer(Encoding encoding, const Activation& activation,
                     const ConstBlock<double>& nodes, std::vector<Box> boxes,
                     const ConstBlock<double>& coef, const Vector& intercept,
                     const Table& background, Team& team)
    : encoding_(std::move(encoding)),
      activation_(activation),
      columns_(columns_of_features(encoding_)),
      links_(coef.topRows(
          count_links(encoding_, nodes.cols() + static_cast<Index>(boxes.size()), coef))),
      coef_(coef.middleRows(links_.rows(), nodes.cols())),
      lifted_(activation.lifted_size(encoding_.size()), nodes.cols()),
      background_(encoded_rows(encoding_, background)),
      boxes_({std::move(boxes), encoding_.size(),
              coef.bottomRows(coef.rows() - links_.rows() - nodes.cols())},
             background_, columns_),
      base_(intercept),
      mean_shares_(Vector::Zero(width())) {
  activation.lift_nodes(nodes, lifted_);
  lifted_t_ = lifted_.transpose();
  choose_starts(background_);
  base_ += boxes_.expected + coef_.transpose() * start_h_.colwise().mean().transpose();
  Matrix<double> shares(width(), background.rows);
  explain(background, shares.data(), team);
  mean_shares_ = (shares / static_cast<double>(background.rows)).rowwise().sum();
  base_ += mean_shares_.reshaped(base_.size(), encoding_.columns).rowwise().sum();
}

// The first background rows, moved so that their mean is that of all. A lone start is that mean.
void Explainer::choose_starts(const ConstBlock<double>& background) {
  const Index features = encoding_.size();
  const Index count =
      activation_.radial ? 1 : std::clamp<Index>(kPaths / base_.size(), 1, background.rows());
  starts_.setOnes(count, lifted_.rows());
  auto x = starts_.leftCols(features);
  x = background.topRows(count);
  x.rowwise() -= x.colwise().mean().eval();
  x.rowwise() += background.colwise().mean();
  if (activation_.radial) starts_.rightCols(1) = x.rowwise().squaredNorm();
  const auto activated = [&](Matrix<double> z) {
    activation_.apply(z.data(), z.size());
    return z;
  };
  start_z_ = starts_ * lifted_;
  start_h_ = activated(start_z_);
  constexpr double step = 1e-5;
  start_slope_ =
      (activated(start_z_.array() + step) - activated(start_z_.array() - step)) / (2 * step);
}

// z is linear along the path, so the mean slope of a node is its secant.
void Explainer::mean_slopes(Room& room, Index rows, Index start) const {
  for (Index l = 0; l < lifted_.cols(); ++l) {
    const double z0 = start_z_(start, l), h0 = start_h_(start, l), slope0 = start_slope_(start, l);
    const double *z = &room.z(0, l), *h = &room.h(0, l);
    double* __restrict slope = &room.slope(0, l);
    for (Index i = 0; i < rows; ++i) {
      const double rise = z[i] - z0, secant = (h[i] - h0) / rise;
      slope[i] = std::abs(rise) > kLeastRise ? secant : slope0;
    }
  }
}

// Along the path, z = z₀ + p·t − a·t². The mean of exp(z) is a difference of error functions.
void Explainer::radial_integrals(Room& room, Index rows, Index start) const {
  constexpr double kHalfRootOfPi = 0.886226925452758, kLeastBend = 1e-8;
  const Index features = encoding_.size();
  mean_slopes(room, rows, start);
  for (Index i = 0; i < rows; ++i) {
    const double length = (room.inputs.row(i) - starts_.row(start)).head(features).squaredNorm();
    for (Index l = 0; l < lifted_.cols(); ++l) {
      const double a = -lifted_(features + 1, l) * length, z0 = start_z_(start, l);
      if (a < kLeastBend) continue;
      const double root = std::sqrt(a), peak = (room.z(i, l) - z0 + a) / (2 * root);
      room.slope(i, l) = kHalfRootOfPi / root * std::exp(std::min(0.0, z0 + peak * peak)) *
                         (std::erf(root - peak) + std::erf(peak));
    }
  }
}

void Explainer::add_paths(Room& room, Index rows, Index start) const {
  const Index m = base_.size(), features = encoding_.size();
  const auto share = 1 / static_cast<double>(starts_.rows());
  const auto from = starts_.row(start);
  const auto step = [&](Index j) { return room.inputs.col(j).head(rows).array() - from[j]; };
  activation_.radial ? radial_integrals(room, rows, start) : mean_slopes(room, rows, start);
  auto pull = room.pull.topRows(rows);  // the mean gradient along the path
  for (Index output = 0; output < m; ++output) {
    room.weighted.topRows(rows).noalias() =
        room.slope.topRows(rows) * (share * coef_.col(output)).asDiagonal();
    multiply<double>(room.weighted.topRows(rows), lifted_t_, pull);
    if (activation_.radial) {
      // The gradient also has a part along the step itself. Its size is what the sum still lacks.
      const Vector rise =
          (room.h.topRows(rows).rowwise() - start_h_.row(start)) * coef_.col(output);
      Eigen::ArrayXd lack = share * rise.array();
      Eigen::ArrayXd length = Eigen::ArrayXd::Constant(rows, 1e-300);
      for (Index j = 0; j < features; ++j) {
        pull.col(j) += 2 * from[j] * pull.col(features + 1);
        lack -= step(j) * pull.col(j).array();
        length += step(j).square();
      }
      for (Index j = 0; j < features; ++j) pull.col(j).array() += lack * (step(j) / length);
    }
    for (Index j = 0; j < features; ++j)
      room.shares.col(columns_[j] * m + output).head(rows).array() += step(j) * pull.col(j).array();
  }
}

bool Explainer::explain(const Table& x, double* out, Team& team) const {
  std::vector<Room> rooms;
  rooms.reserve(team.size());
  for (int worker = 0; worker < team.size(); ++worker)
    rooms.emplace_back(lifted_.rows(), lifted_.cols(), width());
  std::atomic<bool> unusual{false};
  team.for_tiles(x.rows, kExplainRows, [&](int worker, Index first_row, Index rows) {
    Room& room = rooms[worker];
    const auto inputs = room.inputs.topRows(rows);
    if (activation_.read_inputs<double>(encoding_, x, first_row, room.inputs.topRows(rows)))
      unusual = true;
    room.shares.topRows(rows).rowwise() = -mean_shares_.transpose();
    for (Index j = 0, m = base_.size(); j < links_.rows(); ++j)
      room.shares.block(0, columns_[j] * m, rows, m).noalias() += inputs.col(j) * links_.row(j);
    if (lifted_.cols() > 0) {
      multiply<double>(inputs, lifted_, room.z.topRows(rows));
      room.h.topRows(rows) = room.z.topRows(rows);
      for (Index l = 0; l < lifted_.cols(); ++l) activation_.apply(&room.h(0, l), rows);
      for (Index start = 0; start < starts_.rows(); ++start) add_paths(room, rows, start);
    }
    Eigen::Map<Matrix<double>> tile(out + first_row * width(), width(), rows);
    tile = room.shares.topRows(rows).transpose();
    boxes_.add(inputs, tile.data(), width());
    if (!tile.allFinite())
      throw std::invalid_argument(
          "An explanation overflows: X has values far too large for this model.");
  });
  return unusual;
}

}  // namespace growelm::GROWELM_SIMD
