package klamm.junit;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Locale;
import java.util.Objects;
import java.util.UUID;

/** The klamm binary: one that the user names, or else the one that the jar carries for this platform. */
final class Binary {
    private static final String WAY_OUT = "name a binary in the variable KLAMM_BINARY or the property klamm.binary";

    private static Path carried;

    private Binary() {
    }

    static synchronized Path find() {
        String named = System.getProperty("klamm.binary", System.getenv("KLAMM_BINARY"));
        if (named != null && !named.isBlank()) {
            return Path.of(named);
        }
        if (carried == null || !Files.exists(carried)) {
            String platform = platform(System.getProperty("os.name"), System.getProperty("os.arch"));
            carried = unpack(Binary.class.getClassLoader(), platform, cache());
        }
        return carried;
    }

    /** In Rust's words, which name the directories in the jar. */
    static String platform(String os, String architecture) {
        String system = os.startsWith("Mac") ? "macos" : os.toLowerCase(Locale.ROOT).split(" ")[0];
        return system + "-" + (architecture.equals("amd64") ? "x86_64" : architecture);
    }

    /** Its place is named after its content, so all JVMs share one copy, and none has to remove it. */
    static Path unpack(ClassLoader jar, String platform, Path cache) {
        if (platform.startsWith("windows")) {
            throw new KlammException("klamm does not run on Windows; run the tests under WSL, or use its image");
        }
        try (InputStream resource = jar.getResourceAsStream("klamm/bin/" + platform + "/klamm")) {
            if (resource == null) {
                throw new KlammException("this jar has no klamm for " + platform + "; " + WAY_OUT);
            }
            byte[] content = resource.readAllBytes();
            Path binary = cache.resolve(UUID.nameUUIDFromBytes(content).toString()).resolve("klamm");
            if (!Files.isExecutable(binary) || Files.size(binary) != content.length) {
                Path draft = Files.createTempFile(Files.createDirectories(binary.getParent()), "klamm", ".draft");
                Files.write(draft, content);
                Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("rwxr-xr-x"));
                Files.move(draft, binary, StandardCopyOption.ATOMIC_MOVE);
            }
            return binary;
        } catch (IOException e) {
            throw new KlammException("cannot write to " + cache + " (set XDG_CACHE_HOME, or " + WAY_OUT + ")", e);
        }
    }

    /** Not the temporary directory, which others can write to, and which may forbid running programs. */
    private static Path cache() {
        String named = Objects.requireNonNullElse(System.getenv("XDG_CACHE_HOME"), "");
        return (named.isEmpty() ? Path.of(System.getProperty("user.home"), ".cache") : Path.of(named)).resolve("klamm");
    }
}
