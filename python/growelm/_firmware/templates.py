"""The C text. A line that ends in @ and conditions is kept only if the program meets them all."""

import re

# Functions of t in [0, 1], in Q30, that stand in for libm.
INTEGER_MATHS = """\
/* A table holds a polynomial's 8 coefficients, the highest first. All is in units of 2^-30. */
static int32_t ${name}_curve(const int32_t *table, int32_t t) {
  const int32_t *end = table + 8;
  int32_t sum = *table++;
  do sum = *table + 4 * (int32_t)((int64_t)sum * t >> 32);
  while (++table != end);
  return sum;
}

"""

DECAY = """\
/* exp(-z), from units of 2^-22 to units of 2^-30. */
static int32_t ${name}_decay(int64_t z) {
  uint32_t halvings;
  if (z >= (int64_t)21 << 22) return 0;
  halvings = (uint32_t)((uint64_t)(uint32_t)z * 1549082005u >> 26);
  return ${name}_curve(${name}_halving, (int32_t)(halvings << 6 >> 2)) >> (halvings >> 26);
}

"""

INTEGER_ASINH = """\
static float ${name}_asinh(float u) {
  union { float real; uint32_t bits; } size;
  float t, y;
  int32_t square;
  size.real = u < 0 ? -u : u;
  t = size.real > 1 ? 1 / size.real : size.real;
  square = (int32_t)(t * t * 1073741824.0f);
  if (size.real > 1) { /* log |u| + log(1 + sqrt(1 + t^2)) */
    const int32_t mantissa = (int32_t)(size.bits << 9 >> 2);
    y = (float)(${name}_curve(${name}_logarithm, mantissa) + ${name}_curve(${name}_far, square));
    y = y / 1073741824.0f + (float)((size.bits >> 23) - 127) * 0.69314718f;
  } else {
    y = (float)${name}_curve(${name}_near, square) / 1073741824.0f * t;
  }
  return u < 0 ? -y : y;
}

"""

INTEGER_EXP = """\
static float ${name}_exp(float v) {
  union { float real; uint32_t bits; } power;
  const float held = v > 88 ? 88 : v < -87 ? -87 : v;
  const uint32_t halvings = (uint32_t)((int32_t)(held * -12102203.0f) + ((int32_t)127 << 23));
  power.bits = (254 - (halvings >> 23)) << 23;
  return (float)${name}_curve(${name}_halving, (int32_t)(halvings << 9 >> 2)) / 1073741824.0f *
         power.real;
}

"""

INTEGER_ACTIVATION = """\
static int32_t ${name}_activate(int64_t z) {
  return z > 0 ? (int32_t)z : 0;  @ relu
  return ${name}_decay(z);  @ gaussian
  const int32_t s = ${name}_curve(${name}_reciprocal, ${name}_decay(z < 0 ? -z : z));  @ sigmoid
  return z < 0 ? ((int32_t)1 << 30) - s : s;  @ sigmoid
  const int32_t s = ${name}_curve(${name}_reciprocal, ${name}_decay(z < 0 ? -2 * z : 2 * z));  @ tanh
  return (z < 0 ? -2 : 2) * (s - ((int32_t)1 << 29));  @ tanh
  /* In units of 2^-32 turns; whole turns wrap round. */  @ sine
  const uint32_t angle = (uint32_t)((uint64_t)z * UINT64_C(699970842190) >> 32);  @ sine
  const uint32_t within = (angle >> 30 & 1 ? ~angle : angle) << 2 >> 2;  @ sine
  return (angle >> 31 ? -1 : 1) * ${name}_curve(${name}_sine, (int32_t)within);  @ sine
}

"""

REAL_ACTIVATION = """\
static $real ${name}_activate($real z) {
  return z > 0 ? z : 0;  @ relu
  return exp$f(-z);  @ gaussian
  return 1 / (1 + exp$f(z < -80 ? 80 : -z));  @ sigmoid
  return tanh$f(z);  @ tanh
  return sin$f(z);  @ sine
}

"""

DIALS = """\
/* Columns from $n_columns on are derived from times, such as the hour or the weekday. */
static $real ${name}_read(long column, const $real *x) {
  const long dial = column - $n_columns;
  $real time, slot;
  if (dial < 0) return x[column];
  time = x[$dial_column];
  if (time - time != 0) return time;
  if ($dial_period > 0) { /* the remainder by long division, which rounds nothing */
    $real rest = time < 0 ? -time : time, part = $dial_period;
    while (part <= rest / 2) part *= 2;
    for (; part >= $dial_period; part /= 2)
      if (rest >= part) rest -= part;
    slot = ((time < 0 ? $dial_period - rest : rest) - $dial_origin) / $dial_step;
    if (slot < 0) slot += $dial_slots;
  } else {
    slot = (time - $dial_origin) / $dial_step;
  }
  return slot < 0 ? 0 : slot >= $dial_slots ? $dial_slots - 1 : ($real)(long)slot;
}

"""

ENCODE = """\
/* Feature i of a row, or NaN if the row cannot be used. */
static $real ${name}_encode(long i, const $real *x) {
  const $real value = ${name}_read($column, x);  @ dials
  const $real value = x[$column];  @ !dials
  const int kind = $kind;
  $real g = 0;
  (void)i;
  if (kind <= 1 && value == value) {  @ numbers gaps
  if (kind <= 1) {  @ numbers !gaps
    if (value - value != 0) return value - value;  @ numbers
    g = (value - $center) / $width;  @ numbers !fine_centers
    g = (value - $center - $center_rest) / $width;  @ fine_centers
    if (kind == 1) g = $asinh(g);  @ asinh
  }  @ numbers
  if (kind == 2 && value != value) g = 1;  @ missing
  if (kind == 3 && value == $center) g = 1;  @ equals
  if (kind == 4 && value >= 0 && value < $width) {  @ lookup
    const long entry = (long)$center + (long)value;  @ lookup
    (void)entry;  @ lookup
    g = $lookup;  @ lookup
  }  @ lookup
  g = (g - $offset) * $gain;  @ scaled
  return g > $limit ? $limit : g < -$limit ? -$limit : g;  @ limit
  return g;  @ !limit
}

"""

PREDICT = """\
void ${name}_predict(const $real *x, $real *out) {
  $value features[$n_features];  @ features
  $sum sums[$n_outputs];  @ sums
  const $weight_type *w = ${name}_weights;  @ nodes
  const $place_type *place = ${name}_places;  @ sparse
  const $coef_type *c = ${name}_coef;  @ sums
  const $link_type *link = ${name}_links;  @ links
  $real fault = 0; /* NaN once an input cannot be used */
  long i;
  long node;  @ features
  int part = 0;  @ boxes
  (void)x;  @ !features !unread
  for (i = 0; i < $n_columns; ++i) fault += x[i] - x[i];  @ unread
  for (i = 0; i < $n_features; ++i) {  @ features
    const $real g = ${name}_encode(i, x);  @ features
    fault += g - g;  @ features
    features[i] = g;  @ features !integers
    features[i] = g == g ? (int32_t)(g * $feature_factor) : 0;  @ features integers
  }  @ features
  for (i = 0; i < $n_outputs; ++i) sums[i] = 0;  @ sums
  for (node = 0; node < $n_nodes; ++node) {  @ nodes
    const $weight_type *end = w + $count;  @ nodes
    const $value *f = features;  @ dense
    $sum z = 0;  @ gaussian
    $sum z = $bias;  @ nodes !gaussian !integers
    $sum z = (int64_t)$bias * $bias_factor;  @ nodes !gaussian integers
    $value h;  @ nodes
    do {  @ gaussian
      const $value d = *f++ - *w;  @ gaussian !integers
      z += d * d;  @ gaussian !integers
      const int32_t d = *f++ - (int32_t)*w * $centre_factor;  @ gaussian integers
      z += (int64_t)d * d >> $square_shift;  @ gaussian integers
    } while (++w != end);  @ gaussian
    if (end - w == $n_features)  @ dense sparse
      do z += ($sum)*w * *f++; while (++w != end);  @ dense sparse
    else /* only the weights that are not zero, each with its feature's place */  @ dense sparse
      do z += ($sum)*w * features[*place++]; while (++w != end);  @ dense sparse
    do z += ($sum)*w * *f++; while (++w != end);  @ dense !sparse !gaussian
    do z += ($sum)*w * features[*place++]; while (++w != end);  @ sparse !dense
    z >>= $shift;  @ nodes integers
    z = (int64_t)(z > INT32_MAX ? INT32_MAX : (int32_t)z) * $bias >> $factor_bits;  @ gaussian integers
    z *= $bias;  @ gaussian !integers
    h = ${name}_activate(z);  @ nodes
    if (h == 0) {  @ skips
      c += $n_outputs;  @ skips
      continue;  @ skips
    }  @ skips
    for (i = 0; i < $n_outputs; ++i) sums[i] += ($sum)*c++ * h;  @ nodes
  }  @ nodes
  /* A row starts in part 0 of a tree. A box takes it from its parent's part into its own, if  @ boxes
     (feature > threshold) == above, and then adds its weights. A rule is 2 * parent + above. */  @ boxes
  for (node = 0; node < $n_boxes; ++node, c += $n_outputs) {  @ boxes
    if ($box_place == 1) part = 0;  @ boxes
    if (2 * part + (features[$box_feature] > $box_threshold) != $box_rule) continue;  @ boxes
    part = $box_place;  @ boxes
    for (i = 0; i < $n_outputs; ++i) sums[i] += c[i];  @ boxes !integers
    for (i = 0; i < $n_outputs; ++i) sums[i] += (int64_t)c[i] * ((int32_t)1 << 30);  @ boxes integers
  }  @ boxes
  for (i = 0; i < $n_outputs; ++i) {
    $real sum = 0;  @ !sums
    $real sum = sums[i];  @ sums !integers
    float sum = ((float)(int32_t)(sums[i] >> 32) +  @ sums integers
                 (float)(uint32_t)sums[i] / 4294967296.0f) * $scale;  @ sums integers
    $sum direct = 0;  @ links
    for (node = 0; node < $n_features; ++node) direct += ($sum)*link++ * features[node];  @ links
    sum += direct;  @ links !integers
    sum += ((float)(int32_t)(direct >> 32) +  @ links integers
            (float)(uint32_t)direct / 4294967296.0f) * $link_scale;  @ links integers
    out[i] = sum + $intercept + fault;  @ !log
    out[i] = $exp(sum + $intercept) + fault;  @ log
  }
}
"""


def lines_for(text: str, traits: set[str]) -> str:
    def kept(line: re.Match[str]) -> str:
        holds = all((each.lstrip("!") in traits) != (each[0] == "!") for each in line[2].split())
        return f"{line[1]}\n" * holds

    return re.sub(r"(?m)^(.*?)  @ (.*)\n", kept, text)
