/* For QEMU's mps2-an386 board. It reads rows of floats from the host's file rows.bin, and prints a
   line for each: the instructions that model_predict took, and its outputs. */
#include <stdint.h>
#include <stdio.h>

#define REGISTER(address) (*(volatile uint32_t*)(address))
#define COPROCESSORS REGISTER(0xE000ED88)
#define TIMER_CONTROL REGISTER(0xE000E010)
#define TIMER_RELOAD REGISTER(0xE000E014)
#define TIMER_VALUE REGISTER(0xE000E018)
#define TIMER_MASK 0xFFFFFFu
/* Under -icount shift=5 an instruction takes 32 ns, and the timer ticks every 40. */
#define INSTRUCTIONS(ticks) ((ticks) * 40 / 32)

void model_predict(const float* x, float* out);
void _start(void); /* newlib's, which calls main */

static void reset(void) {
  COPROCESSORS |= 0xFu << 20; /* the FPU */
  _start();
}

__attribute__((section(".vectors"), used)) static const struct {
  uint32_t stack;
  void (*reset)(void);
} vectors = {0x20010000, reset};

int main(void) {
  static float x[INPUTS], out[OUTPUTS];
  FILE* rows = fopen("rows.bin", "rb");
  TIMER_RELOAD = TIMER_MASK;
  TIMER_CONTROL = 5; /* on, at the processor's clock */
  while (rows && fread(x, sizeof x, 1, rows) == 1) {
    const uint32_t start = TIMER_VALUE;
    model_predict(x, out);
    printf("%lu", INSTRUCTIONS((start - TIMER_VALUE) & TIMER_MASK));
    for (int i = 0; i < OUTPUTS; ++i) printf(" %.9g", (double)out[i]);
    printf("\n");
  }
  return !rows;
}
