package klamm.conformance.harness;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A main class from the tests' own class path, in a JVM of its own. */
public final class Jvm {
    private Jvm() {
    }

    public static ProcessBuilder command(Path log, String... mainAndArguments) {
        List<String> command = new ArrayList<>(List.of(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-Xmx1G", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dlog.file=" + log,
            "-cp", System.getProperty("java.class.path")));
        command.addAll(List.of(mainAndArguments));
        return new ProcessBuilder(command);
    }
}
