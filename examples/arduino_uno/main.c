/* For simavr, as C or as C++. It includes the model as a sketch would, and prints words in hex, one
   a line. For each row: the cycles that model_predict took, the stack so far, and the outputs. */
#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <string.h>

#include "model.h"

#define UNTOUCHED 0xA5

static const uint32_t rows[][INPUTS] PROGMEM = {
#include "rows.h"
};
static volatile uint16_t overflows;
extern uint8_t __heap_start;

ISR(TIMER1_OVF_vect) { ++overflows; }

static void put(char letter) {
  loop_until_bit_is_set(UCSR0A, UDRE0);
  UDR0 = letter;
}

static void print(uint32_t word) {
  put('=');
  for (int shift = 28; shift >= 0; shift -= 4) {
    const char digit = word >> shift & 15;
    put(digit + (digit < 10 ? '0' : 'a' - 10));
  }
  put('\n');
}

int main(void) {
  static float x[INPUTS], out[OUTPUTS];
  void (*volatile predict)(const float*, float*) = model_predict; /* not inlined */
  UCSR0B = _BV(TXEN0);
  TIMSK1 = _BV(TOIE1);
  for (volatile uint8_t* byte = &__heap_start; byte < (uint8_t*)SP; ++byte) *byte = UNTOUCHED;
  sei();
  for (unsigned row = 0; row < sizeof rows / sizeof *rows; ++row) {
#if FLASHEND > 0xFFFF
    memcpy_PF(x, pgm_get_far_address(rows) + row * sizeof x, sizeof x);
#else
    memcpy_P(x, rows[row], sizeof x);
#endif
    TCNT1 = overflows = 0;
    TCCR1B = _BV(CS10); /* on, at the processor's clock */
    predict(x, out);
    const uint16_t ticks = TCNT1;
    TCCR1B = 0;
    print((uint32_t)overflows << 16 | ticks);
    const volatile uint8_t* deepest = &__heap_start;
    while (*deepest == UNTOUCHED) ++deepest;
    print(RAMEND + 1 - (uint16_t)deepest);
    for (int i = 0; i < OUTPUTS; ++i) {
      uint32_t bits;
      memcpy(&bits, out + i, sizeof bits);
      print(bits);
    }
  }
  cli();
  sleep_mode(); /* for ever, which ends the emulator */
  return 0;
}
