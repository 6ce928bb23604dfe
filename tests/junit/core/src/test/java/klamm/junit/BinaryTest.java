package klamm.junit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Finding and unpacking the binary that the jar carries. */
class BinaryTest {
    @TempDir
    Path jar;

    @TempDir
    Path cache;

    @ParameterizedTest
    @CsvSource({"Linux,amd64,linux-x86_64", "Linux,aarch64,linux-aarch64", "Mac OS X,x86_64,macos-x86_64",
        "Mac OS X,aarch64,macos-aarch64", "Windows 11,amd64,windows-x86_64"})
    void javasNamesBecomeRusts(String os, String architecture, String platform) {
        assertEquals(platform, Binary.platform(os, architecture));
    }

    @Test
    void eachContentIsUnpackedOnceAndADamagedCopyIsReplaced() throws IOException {
        Path first = unpack("first", "linux-x86_64");
        assertTrue(Files.isExecutable(first));
        Object file = Files.getAttribute(first, "fileKey");
        assertEquals(file, Files.getAttribute(unpack("first", "linux-x86_64"), "fileKey"));
        assertNotEquals(first, unpack("other", "linux-x86_64"));

        Files.writeString(first, "fi");
        assertEquals("first", Files.readString(unpack("first", "linux-x86_64")));
    }

    @ParameterizedTest
    @CsvSource({"linux-s390x,no klamm for linux-s390x; name a binary", "windows-x86_64,under WSL"})
    void anotherPlatformIsToldWhatToDo(String platform, String advice) {
        String message = assertThrows(KlammException.class, () -> unpack("first", platform)).getMessage();
        assertTrue(message.contains(advice), message);
    }

    private Path unpack(String content, String platform) throws IOException {
        Files.writeString(Files.createDirectories(jar.resolve("klamm/bin/linux-x86_64")).resolve("klamm"), content);
        try (URLClassLoader loader = new URLClassLoader(new URL[] {jar.toUri().toURL()}, null)) {
            return Binary.unpack(loader, platform, cache);
        }
    }
}
