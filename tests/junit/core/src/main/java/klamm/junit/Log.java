package klamm.junit;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** A broker's standard error. It goes to a file, so it takes no thread to drain, and can never hold the broker up. */
final class Log implements AutoCloseable {
    private static final int TAIL_BYTES = 64 << 10;

    /** Not a channel, which an interrupt would close. */
    private final RandomAccessFile file;
    /** A file that is kept has earlier brokers' lines up to here. */
    private final long start;
    /** For a test that closes its cluster, and then fails. */
    private String lastTail;

    /** A process, and where it logs. */
    record Started(Process process, Log log) {
    }

    private Log(Path path) throws IOException {
        file = new RandomAccessFile(path.toFile(), "rw");
        start = file.length();
    }

    /** With no file to keep, it uses one that has lost its name, and so cannot be left behind. */
    static Started start(ProcessBuilder command, Path fileToKeep) throws IOException {
        Path path = fileToKeep == null ? Files.createTempFile("klamm-", ".log") : fileToKeep;
        Log log = new Log(path);
        try {
            return new Started(command.redirectError(ProcessBuilder.Redirect.appendTo(path.toFile())).start(), log);
        } catch (IOException e) {
            log.close();
            throw e;
        } finally {
            if (fileToKeep == null) {
                Files.delete(path);
            }
        }
    }

    synchronized String tail() {
        if (lastTail != null) {
            return lastTail;
        }
        try {
            long end = file.length();
            long length = Math.max(0, end - start);
            byte[] bytes = new byte[(int) Math.min(length, TAIL_BYTES)];
            file.seek(end - bytes.length);
            file.readFully(bytes);
            String text = new String(bytes, StandardCharsets.UTF_8);
            return text.substring(length > TAIL_BYTES ? text.indexOf('\n') + 1 : 0).strip();
        } catch (IOException e) {
            return "(the log is gone: " + e.getMessage() + ")";
        }
    }

    @Override
    public synchronized void close() {
        lastTail = tail();
        try {
            file.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
