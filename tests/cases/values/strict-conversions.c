// Compares each conversion with the C compiler's, or with a value derived from IEEE 754.
#include <fenv.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef void Conversion(const void *input, void *output);
Conversion double_to_half, float_to_half, quad_to_half, half_to_float, long_to_half, wide_to_float, double_to_unsigned,
    double_to_byte, float_to_bfloat, long_to_bfloat;

static int failure_count;

static void check_conversion(int line, Conversion *convert, const void *input, const void *expected, size_t size,
                             int expected_flags) {
    uint64_t actual = 0, expected_bits = 0;
    memcpy(&expected_bits, expected, size);
    feclearexcept(FE_ALL_EXCEPT);
    convert(input, &actual);
    int flags = fetestexcept(FE_ALL_EXCEPT);
    if ((size == 0 || actual == expected_bits) && flags == expected_flags) return;
    printf("line %d, mode %x: found %lx with flags %x, expected %lx with flags %x\n", line, fegetround(), actual, flags,
           expected_bits, expected_flags);
    failure_count++;
}

#define COMPARE(convert, Source, Target, value)                                                   \
    do {                                                                                          \
        volatile Source input = (value);                                                          \
        feclearexcept(FE_ALL_EXCEPT);                                                             \
        volatile Target expected = input;                                                         \
        int flags = fetestexcept(FE_ALL_EXCEPT);                                                  \
        check_conversion(__LINE__, convert, (void *)&input, (void *)&expected, sizeof expected, flags); \
    } while (0)

#define EXPECT(convert, Source, value, bits, size, flags) \
    check_conversion(__LINE__, convert, &(Source){value}, &(uint64_t){bits}, size, flags)

static void compare_half_conversions(void) {
    static const double magnitudes[] = {0, 1, 1.0004, 0x1.002p0, 0x1.006p0, 65504, 65519, 65520, 65536, 1e30, 0x1p-24,
                                        0x1p-25, 0x1.8p-25, 1e-30, 0x1.ffcp-15, 0x1.ffep-15, 0x1.fffp-15, INFINITY, NAN};
    for (size_t index = 0; index < 2 * sizeof magnitudes / sizeof *magnitudes; index++) {
        double value = index % 2 ? -magnitudes[index / 2] : magnitudes[index / 2];
        COMPARE(double_to_half, double, _Float16, value);
        COMPARE(float_to_half, float, _Float16, value);
        COMPARE(quad_to_half, _Float128, _Float16, value);
        COMPARE(half_to_float, _Float16, float, value);
    }
    COMPARE(double_to_half, double, _Float16, __builtin_nans(""));
    COMPARE(half_to_float, _Float16, float, __builtin_nansf16(""));
    COMPARE(long_to_half, long, _Float16, -2049);
}

int main(void) {
    const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    for (int index = 0; index < 4; index++) {
        fesetround(modes[index]);
        int is_downward = modes[index] == FE_DOWNWARD;
        compare_half_conversions();
        EXPECT(float_to_bfloat, float, -0x1.001p0f, 0xbf80 + is_downward, 2, FE_INEXACT);
        EXPECT(float_to_bfloat, float, 0x1p-130f, 0x0008, 2, 0);
        EXPECT(long_to_bfloat, long, -0x1000000000000001, 0xdd80 + is_downward, 2, FE_INEXACT);
        // -(2^127 + 1)
        const uint64_t wide[] = {-1, INT64_MAX, -1, -1};
        check_conversion(__LINE__, wide_to_float, wide, &(uint32_t){0xff000000 + is_downward}, 4, FE_INEXACT);
        EXPECT(double_to_unsigned, double, 1e19, 10000000000000000000u, 8, 0);
        EXPECT(double_to_unsigned, double, -0.5, 0, 8, FE_INEXACT);
        EXPECT(double_to_unsigned, double, -1.5, 0, 0, FE_INVALID);
        EXPECT(double_to_byte, double, -128.5, 0x80, 1, FE_INEXACT);
        EXPECT(double_to_byte, double, -129, 0, 0, FE_INVALID);
    }
    return failure_count != 0;
}
