/* What a callback does once the buffers have had all its bytes. The test defines ON_A_HIT as some of these.
 */
enum { DO_NOTHING = 0, CLOSE = 1, NAME = 2 };

/* Takes the place of WALRead in a page callback. */
static bool read_buffers_first(XLogReaderState *reader, char *to, XLogRecPtr from, Size length,
                               TimeLineID timeline, WALReadError *error) {
    Size copied = WALReadFromBuffers(to, from, length, timeline);

    if (copied < length)
        return WALRead(reader, to + copied, from + copied, length - copied, timeline, error);
    /* WALRead goes by ws_segno, which the caller is about to set, and by ws_tli to tell which file is open.
     */
    if (((ON_A_HIT)&CLOSE) != 0 && reader->seg.ws_file >= 0)
        reader->routine.segment_close(reader);
    if (((ON_A_HIT)&NAME) != 0)
        reader->seg.ws_tli = timeline;
    return true;
}
