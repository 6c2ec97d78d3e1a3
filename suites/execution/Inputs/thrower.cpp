#include <cstdio>

extern "C" int guarded(int kind);

// Throws nothing, an int, a double or a char.
extern "C" int act(int kind) {
    if (kind == 1) throw 40;
    if (kind == 2) throw 2.5;
    if (kind == 3) throw 'x';
    return 7;
}

int main() {
    for (int kind = 0; kind < 4; kind++) {
        try {
            std::printf("returned %d\n", guarded(kind));
        } catch (char) {
            std::printf("escaped\n");
        }
    }
}
