package klamm.junit;

/** The broker did not start, failed, or refused a fault. The message has the broker's own words. */
public final class KlammException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    KlammException(String message) {
        super(message);
    }

    KlammException(String message, Throwable cause) {
        super(message + ": " + cause, cause);
    }
}
