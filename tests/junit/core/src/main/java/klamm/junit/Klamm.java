package klamm.junit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Runs a cluster on free ports for a test class, its nested classes included, or for one test method. The nearest
 * annotation counts.
 *
 * <p>Parameters, and fields that are not final, get a {@link KlammCluster} or its {@link Faults} by type, and its
 * address by {@link BootstrapServers}. When a test fails, the end of the broker's log goes to standard error.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.TYPE, ElementType.METHOD})
@ExtendWith(KlammExtension.class)
public @interface Klamm {
    /** How many nodes. Their ids count from 1. */
    int nodes() default 1;

    /** Topics that exist from the start, as {@code NAME[:PARTITIONS[:REPLICAS[:KEY=VALUE]...]]}. */
    String[] topics() default {};

    /** Broker settings under Kafka's names, as {@code KEY=VALUE}. */
    String[] settings() default {};

    /** Further arguments of the binary, such as {@code --strict}, {@code --trace} or {@code --kafka-version=3.9}. */
    String[] arguments() default {};

    /** On a class: gives each test a fresh cluster, as the annotation on a method always does. */
    boolean perTest() default false;
}
