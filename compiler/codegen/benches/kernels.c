/* Small programs that lean on different parts of a back end. usage: kernels NAME, which prints a checksum. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static uint32_t next(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state >> 33;
}

/* Recursion and unpredictable branches. */
static void quicksort(uint32_t *items, long count) {
    while (count > 1) {
        uint32_t pivot = items[count / 2];
        long low = 0, high = count - 1;
        while (low <= high) {
            while (items[low] < pivot) low++;
            while (items[high] > pivot) high--;
            if (low > high) break;
            uint32_t moved = items[low];
            items[low++] = items[high], items[high--] = moved;
        }
        quicksort(items, high + 1);
        items += low, count -= low;
    }
}

static uint64_t sort(void) {
    static uint32_t items[1 << 20];
    uint64_t sum = 0;
    for (int i = 0; i < 1 << 20; i++) items[i] = next();
    quicksort(items, 1 << 20);
    for (int i = 0; i < 1 << 20; i++) sum = sum * 31 + items[i] % 1000;
    return sum;
}

/* Float arithmetic and addressing modes. */
static uint64_t matrix(void) {
    enum { N = 200 };
    static double a[N][N], b[N][N], c[N][N];
    for (int i = 0; i < N * N; i++) a[i / N][i % N] = next() % 16, b[i / N][i % N] = next() % 16;
    for (int round = 0; round < 30; round++)
        for (int i = 0; i < N; i++)
            for (int k = 0; k < N; k++)
                for (int j = 0; j < N; j++) c[i][j] += a[i][k] * b[k][j];
    return c[7][11] + c[N - 1][N - 1];
}

/* Shifts and read-modify-write. */
static uint64_t sieve(void) {
    enum { LIMIT = 20000000 };
    static uint8_t composite[LIMIT / 8];
    uint64_t primes = 0;
    for (uint64_t n = 2; n < LIMIT; n++) {
        if (composite[n / 8] >> n % 8 & 1) continue;
        primes++;
        for (uint64_t multiple = n * n; multiple < LIMIT; multiple += n) composite[multiple / 8] |= 1 << multiple % 8;
    }
    return primes;
}

/* A jump table in a loop with many live values. */
static uint64_t machine(void) {
    uint8_t code[64];
    uint64_t a = 1, b = 2, c = 3, d = 4, e = 5, f = 6;
    for (int i = 0; i < 64; i++) code[i] = next() % 7;
    for (int step = 0; step < 60000000; step++) {
        switch (code[step % 64]) {
        case 0: a += b ^ f; break;
        case 1: b = b << 7 | c >> 57; break;
        case 2: c -= d / 10; break;
        case 3: d ^= e * 5; break;
        case 4: e = a < c ? e + b : e - d; break;
        case 5: f += (uint8_t)a; break;
        default: a++, c += a;
        }
    }
    return a ^ b ^ c ^ d ^ e ^ f;
}

/* Vectors that widen and narrow. */
static uint64_t blur(void) {
    static uint8_t from[1 << 16], to[1 << 16];
    uint64_t sum = 0;
    for (int i = 0; i < 1 << 16; i++) from[i] = next();
    for (int round = 0; round < 8000; round++) {
        for (int i = 1; i < (1 << 16) - 1; i++) to[i] = (from[i - 1] + 2 * from[i] + from[i + 1] + round % 4) / 4;
        sum += from[round] = to[round + 1];
    }
    return sum;
}

int main(int argc, char **argv) {
    static const struct { const char *name; uint64_t (*run)(void); } kernels[] = {
        {"sort", sort}, {"matrix", matrix}, {"sieve", sieve}, {"machine", machine}, {"blur", blur}};
    for (unsigned i = 0; argc == 2 && i < sizeof kernels / sizeof *kernels; i++)
        if (!strcmp(argv[1], kernels[i].name)) return printf("%llu\n", (unsigned long long)kernels[i].run()) < 0;
    return 2;
}
