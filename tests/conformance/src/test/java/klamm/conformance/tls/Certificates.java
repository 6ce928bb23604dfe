package klamm.conformance.tls;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The stores in tests/certificates, as settings for a broker or a client. */
final class Certificates {
    static final String PASSWORD = "changeit";
    private static final Path DIRECTORY = Path.of("..", "certificates").toAbsolutePath().normalize();

    private Certificates() {
    }

    /** `kind` is keystore or truststore. */
    static List<String> pkcs12(String kind, String file) {
        String prefix = "ssl." + kind;
        return List.of(prefix + ".type=PKCS12", prefix + ".location=" + DIRECTORY.resolve(file),
            prefix + ".password=" + PASSWORD);
    }

    static List<String> trusting(String file) {
        return List.of("ssl.truststore.type=PEM", "ssl.truststore.location=" + DIRECTORY.resolve(file));
    }

    /** A key and its chain in the settings themselves. */
    static List<String> inline(String name) {
        return List.of("ssl.keystore.type=PEM", "ssl.keystore.key=" + read(name + ".key"),
            "ssl.keystore.certificate.chain=" + read(name + ".pem"));
    }

    /** Writes an encrypted key and its certificate to one PEM file. */
    static List<String> encryptedPem(Path file) throws IOException {
        Files.writeString(file, read("server-3des.key") + read("server.pem"));
        return List.of("ssl.keystore.type=PEM", "ssl.keystore.location=" + file, "ssl.key.password=" + PASSWORD);
    }

    private static String read(String file) {
        try {
            return Files.readString(DIRECTORY.resolve(file));
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
    }
}
