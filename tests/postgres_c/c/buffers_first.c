/* Takes the place of WALRead in a page callback. The test defines CLOSES_FILE as true or false. */
static bool read_buffers_first(XLogReaderState *reader, char *to, XLogRecPtr from, Size length,
                               TimeLineID timeline, WALReadError *error) {
    Size copied = WALReadFromBuffers(to, from, length, timeline);
    bool has_other_file = reader->seg.ws_file >= 0 && reader->seg.ws_segno != from / wal_segment_size;

    if (copied < length)
        return WALRead(reader, to + copied, from + copied, length - copied, timeline, error);
    /* The caller is about to set ws_segno, after which WALRead would take the open file for this segment's.
     */
    if (CLOSES_FILE && has_other_file)
        reader->routine.segment_close(reader);
    return true;
}
