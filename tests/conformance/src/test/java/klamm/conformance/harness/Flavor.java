package klamm.conformance.harness;

import java.util.Locale;

/** Which broker this run tests. */
public enum Flavor {
    KLAMM, KAFKA;

    public static Flavor current() {
        return valueOf(System.getProperty("broker").toUpperCase(Locale.ROOT));
    }

    /** The expected value where klamm differs on purpose. Every use is listed in docs/conformance.md. */
    public static <T> T either(T onKafka, T onKlamm) {
        return current() == KAFKA ? onKafka : onKlamm;
    }
}
