/* What compilers spell differently: each thing for GCC and Clang, for MSVC, and in plain C. No other file of
 * the library uses an extension. Defining GRAFT_PLAIN_C picks the plain spellings with any compiler. */
#ifndef GRAFT_BASE_PORT_H
#define GRAFT_BASE_PORT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if !defined(GRAFT_PLAIN_C) && (defined(__GNUC__) || defined(__clang__))
#define GRAFT_GNU_C
#elif !defined(GRAFT_PLAIN_C) && defined(_MSC_VER) && (defined(_M_X64) || defined(_M_ARM64))
#define GRAFT_MSVC
#include <intrin.h>
#endif

/* ---- Hints, which change no result ---- */

#if defined(GRAFT_GNU_C)
#define GRAFT_INLINE static inline __attribute__((always_inline))
#define GRAFT_NOINLINE static __attribute__((noinline))
#define GRAFT_COLD __attribute__((cold))
#define GRAFT_UNROLL _Pragma("GCC unroll 8")
#define GRAFT_PREFETCH(address) __builtin_prefetch(address)
#elif defined(GRAFT_MSVC)
#define GRAFT_INLINE static __forceinline
#define GRAFT_NOINLINE static __declspec(noinline)
#define GRAFT_COLD __declspec(noinline)
#define GRAFT_UNROLL
#if defined(_M_X64)
#define GRAFT_PREFETCH(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#else
#define GRAFT_PREFETCH(address) __prefetch(address)
#endif
#else
#define GRAFT_INLINE static inline
#define GRAFT_NOINLINE static
#define GRAFT_COLD
#define GRAFT_UNROLL
#define GRAFT_PREFETCH(address) ((void)(address))
#endif

#if defined(__SANITIZE_THREAD__)
#define GRAFT_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define GRAFT_THREAD_SANITIZER
#endif
#endif

#if defined(__SANITIZE_ADDRESS__)
#define GRAFT_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define GRAFT_ADDRESS_SANITIZER
#endif
#endif

/* ---- Checked arithmetic: true if the result does not fit, and *result is then meaningless ---- */

static inline bool graft_unsigned_mul_overflows(uint64_t a, uint64_t b, uint64_t *result) {
#if defined(GRAFT_GNU_C)
    return __builtin_mul_overflow(a, b, result);
#elif defined(GRAFT_MSVC)
    *result = a * b;
    return __umulh(a, b) != 0;
#else
    *result = a * b;
    return (a | b) > UINT32_MAX && a && b > UINT64_MAX / a;
#endif
}

static inline bool graft_add_overflows(int64_t a, int64_t b, int64_t *result) {
#if defined(GRAFT_GNU_C)
    return __builtin_add_overflow(a, b, result);
#else
    *result = (int64_t)((uint64_t)a + (uint64_t)b);
    return b < 0 ? a < INT64_MIN - b : a > INT64_MAX - b;
#endif
}

static inline bool graft_mul_overflows(int64_t a, int64_t b, int64_t *result) {
#if defined(GRAFT_GNU_C)
    return __builtin_mul_overflow(a, b, result);
#else
    uint64_t magnitude, limit = (uint64_t)INT64_MAX + ((a < 0) != (b < 0));
    *result = (int64_t)((uint64_t)a * (uint64_t)b);
    return graft_unsigned_mul_overflows(a < 0 ? 0 - (uint64_t)a : (uint64_t)a,
                                        b < 0 ? 0 - (uint64_t)b : (uint64_t)b, &magnitude) ||
           magnitude > limit;
#endif
}

/* ---- A lock that nothing waits for. All zero is unlocked. Without atomics, it can never be taken. ---- */

#if defined(GRAFT_GNU_C) || defined(GRAFT_MSVC) || defined(__STDC_NO_ATOMICS__)
typedef char graft_lock;
#else
#include <stdatomic.h>
typedef _Atomic char graft_lock;
#endif

static inline bool graft_try_lock(graft_lock *lock) {
#if defined(GRAFT_GNU_C)
    return !__atomic_test_and_set(lock, __ATOMIC_ACQUIRE);
#elif defined(GRAFT_MSVC)
    return !_InterlockedExchange8(lock, 1);
#elif !defined(__STDC_NO_ATOMICS__)
    return !atomic_exchange(lock, 1);
#else
    return (void)lock, false;
#endif
}

static inline void graft_unlock(graft_lock *lock) {
#if defined(GRAFT_GNU_C)
    __atomic_clear(lock, __ATOMIC_RELEASE);
#elif defined(GRAFT_MSVC)
    _InterlockedExchange8(lock, 0);
#else
    *lock = 0;
#endif
}

/* ---- Bits and bytes ---- */

/* The index of the lowest bit that is set. There must be one. */
GRAFT_INLINE uint32_t graft_lowest_bit(uint64_t bits) {
#if defined(GRAFT_GNU_C)
    return (uint32_t)__builtin_ctzll(bits);
#elif defined(GRAFT_MSVC)
    unsigned long index;
    _BitScanForward64(&index, bits);
    return index;
#else
    uint32_t index = 0;
    for (; !(bits & 1); bits >>= 1)
        index++;
    return index;
#endif
}

/* The index of the highest bit that is set. There must be one. */
GRAFT_INLINE uint32_t graft_highest_bit(uint64_t bits) {
#if defined(GRAFT_GNU_C)
    return 63 - (uint32_t)__builtin_clzll(bits);
#elif defined(GRAFT_MSVC)
    unsigned long index;
    _BitScanReverse64(&index, bits);
    return index;
#else
    uint32_t index = 0;
    while (bits >>= 1)
        index++;
    return index;
#endif
}

/* Eight bytes at any address, as a little-endian number: the first is the lowest. */
GRAFT_INLINE uint64_t graft_load_word(const char *at) {
    uint64_t word = 0;
#if defined(GRAFT_MSVC) || (defined(GRAFT_GNU_C) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
    memcpy(&word, at, sizeof word);
#else
    for (int i = 7; i >= 0; i--)
        word = word << 8 | (unsigned char)at[i];
#endif
    return word;
}

#endif
