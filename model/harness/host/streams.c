/*
 * The C library's streams, for the tree's few text files. A stream is read when it is opened, and is written
 * with no buffer.
 */
#include "host.h"

#include <fcntl.h>
#include <unistd.h>

#define MAX_TEXT 1024

typedef struct Stream {
    int descriptor;
    bool has_failed;
    char text[MAX_TEXT + 1];
    const char *next;
} Stream;

FILE *fopen(const char *path, const char *mode) {
    int descriptor = open(path, mode[0] == 'r' ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC, 0);
    Stream *stream;

    if (descriptor < 0)
        return NULL;
    stream = palloc0(sizeof(*stream));
    stream->descriptor = descriptor;
    stream->next = stream->text;
    if (mode[0] == 'a' || (mode[0] == 'r' && read(descriptor, stream->text, MAX_TEXT) == MAX_TEXT))
        unsupported("appending to %s, or reading %d bytes of it as a stream", path, MAX_TEXT);
    return (FILE *)stream;
}

char *fgets(char *line, int room, FILE *file) {
    Stream *stream = (Stream *)file;
    int length = 0;

    while (length < room - 1 && *stream->next != '\0' && (length == 0 || line[length - 1] != '\n'))
        line[length++] = *stream->next++;
    line[length] = '\0';
    return length > 0 ? line : NULL;
}

int pg_fprintf(FILE *file, const char *format, ...) {
    Stream *stream = (Stream *)file;
    va_list arguments;
    size_t length;

    va_start(arguments, format);
    vsnprintf(stream->text, sizeof(stream->text), format, arguments);
    va_end(arguments);
    length = strlen(stream->text);
    if (write(stream->descriptor, stream->text, length) != length)
        stream->has_failed = true;
    return stream->has_failed ? -1 : length;
}

int ferror(FILE *file) {
    return ((Stream *)file)->has_failed;
}

int fflush(FILE *file) {
    return 0;
}

int fclose(FILE *file) {
    return close(((Stream *)file)->descriptor);
}
