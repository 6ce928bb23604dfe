package klamm.conformance.harness;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.StreamSupport;
import org.apache.kafka.common.protocol.Errors;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.awaitility.core.ThrowingRunnable;

/** Assertions and small conveniences that every test uses. */
public final class Checks {
    /** How long anything may take. It bounds a hang, and says nothing of speed. */
    public static final Duration PATIENCE = Duration.ofSeconds(60);

    private Checks() {
    }

    public static void assertError(Errors expected, short code) {
        assertEquals(expected.name() + " " + expected.code(), Errors.forCode(code).name() + " " + code);
    }

    public static void assertContains(String text, String part) {
        assertTrue(text != null && text.contains(part), () -> "no '" + part + "' in: " + text);
    }

    /** Repeats the assertions until they hold. */
    public static void eventually(ThrowingRunnable assertions) {
        polling().untilAsserted(assertions);
    }

    /** Repeats the question until its answer is accepted. */
    public static <T> T askUntil(Callable<T> question, Predicate<T> accepted) {
        return polling().until(question, accepted);
    }

    /** Repeats assertions that must hold all the while. */
    public static void throughout(Duration period, Runnable assertions) {
        polling().during(period).until(() -> {
            assertions.run();
            return true;
        });
    }

    public static <T> T only(Collection<T> items) {
        assertEquals(1, items.size(), () -> "expected one item in " + items);
        return items.iterator().next();
    }

    public static <T, R> List<R> map(Iterable<T> items, Function<? super T, R> function) {
        return StreamSupport.stream(items.spliterator(), false).<R>map(function).toList();
    }

    /** A name that no other test uses. */
    public static String unique(String prefix) {
        return prefix + "-" + UUID.randomUUID();
    }

    private static ConditionFactory polling() {
        return Awaitility.await().pollInSameThread().dontCatchUncaughtExceptions().pollDelay(Duration.ZERO)
            .pollInterval(Duration.ofMillis(20)).atMost(PATIENCE);
    }
}
