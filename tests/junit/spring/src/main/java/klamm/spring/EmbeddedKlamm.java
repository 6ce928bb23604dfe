package klamm.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.core.annotation.AliasFor;
import org.springframework.kafka.test.EmbeddedKafkaBroker;
import org.springframework.test.context.aot.DisabledInAotMode;

/**
 * Takes the place of {@code @EmbeddedKafka}, with the same attributes and defaults.
 *
 * <p>In a Spring test the cluster lives as long as the context, which gets the beans {@link EmbeddedKlammBroker} and
 * {@link klamm.junit.Faults}, and placeholders in topics and properties are resolved. In a plain JUnit test it lives
 * as long as the class, and both come as parameters.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
@DisabledInAotMode
@ExtendWith(ContextFreeExtension.class)
public @interface EmbeddedKlamm {
    /** How many nodes. */
    @AliasFor("count")
    int value() default 1;

    /** How many nodes. */
    @AliasFor("value")
    int count() default 1;

    /** Has no effect, just as on Spring's own broker. */
    boolean controlledShutdown() default false;

    /** Consecutive ports, one for each node, or 0 for free ones. */
    int[] ports() default {0};

    /** The partitions of each of {@link #topics()}, and of topics that are created without a count. */
    int partitions() default 2;

    /** Topics that exist from the start, with a replica on each node. */
    String[] topics() default {};

    /** Broker settings, each a line of a properties file. */
    String[] brokerProperties() default {};

    /** A resource with more of them, over which {@link #brokerProperties()} win. */
    String brokerPropertiesLocation() default "";

    /** The property that gets the address, besides {@code spring.embedded.kafka.brokers}. */
    String bootstrapServersProperty() default EmbeddedKlammBroker.BOOT_PROPERTY;

    /** The seconds that adding topics may take. */
    int adminTimeout() default EmbeddedKafkaBroker.DEFAULT_ADMIN_TIMEOUT;

    /** Has no effect. This and the next three let tests for Spring Kafka 3 compile unchanged. */
    boolean kraft() default false;

    /** Has no effect. */
    int zookeeperPort() default 0;

    /** Has no effect. */
    int zkConnectionTimeout() default 18_000;

    /** Has no effect. */
    int zkSessionTimeout() default 18_000;
}
