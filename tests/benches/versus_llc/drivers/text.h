/* Fills a buffer with text that compresses about as well as prose does. */
static void fill_with_text(unsigned char *text, unsigned long size) {
    static const char *const words[] = {"object ", "symbol ", "the ", "of ", "section ", "relocation ", "a ", "frame.\n"};
    unsigned state = 1;
    for (unsigned long offset = 0; offset < size;) {
        state = state * 1664525u + 1013904223u;
        if (state >> 28 == 0) text[offset++] = '0' + (state >> 16) % 10;
        for (const char *word = words[state >> 20 & 7]; *word && offset < size;) text[offset++] = *word++;
    }
}
