package klamm.spring;

import static org.springframework.core.env.StandardEnvironment.SYSTEM_PROPERTIES_PROPERTY_SOURCE_NAME;

import java.util.List;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.MapPropertySource;
import org.springframework.kafka.test.EmbeddedKafkaBroker;
import org.springframework.test.context.ContextConfigurationAttributes;
import org.springframework.test.context.ContextCustomizer;
import org.springframework.test.context.ContextCustomizerFactory;
import org.springframework.test.context.MergedContextConfiguration;
import org.springframework.test.context.TestContextAnnotationUtils;

/** Gives a cluster to the context of each test with {@link EmbeddedKlamm}. Spring finds it in spring.factories. */
final class KlammCustomizerFactory implements ContextCustomizerFactory {
    @Override
    public ContextCustomizer createContextCustomizer(Class<?> test, List<ContextConfigurationAttributes> attributes) {
        EmbeddedKlamm klamm = TestContextAnnotationUtils.findMergedAnnotation(test, EmbeddedKlamm.class);
        return klamm == null ? null : new Customizer(klamm);
    }

    /** It is part of the key in Spring's cache of contexts, so tests with equal attributes can share one. */
    private record Customizer(EmbeddedKlamm klamm) implements ContextCustomizer {
        @Override
        public void customizeContext(ConfigurableApplicationContext context, MergedContextConfiguration merged) {
            ConfigurableEnvironment environment = context.getEnvironment();
            EmbeddedKlammBroker broker = Attributes.start(klamm, environment::resolvePlaceholders);
            // The system properties follow the newest cluster, and a cached context must keep to its own.
            environment.getPropertySources().addBefore(SYSTEM_PROPERTIES_PROPERTY_SOURCE_NAME,
                new MapPropertySource("klamm", broker.addressProperties()));

            DefaultListableBeanFactory beans = (DefaultListableBeanFactory) context.getBeanFactory();
            beans.registerSingleton(EmbeddedKafkaBroker.BEAN_NAME, broker);
            beans.registerSingleton("klammFaults", broker.faults());
            // As the first, it is destroyed after every client, and also when the context fails to start.
            beans.registerDisposableBean(EmbeddedKafkaBroker.BEAN_NAME, broker);
        }
    }
}
