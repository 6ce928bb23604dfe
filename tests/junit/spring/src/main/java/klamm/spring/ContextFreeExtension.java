package klamm.spring;

import java.util.Arrays;
import java.util.Optional;
import java.util.function.UnaryOperator;
import klamm.junit.Faults;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.ExtensionContext.Store;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.platform.commons.support.AnnotationSupport;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.kafka.test.EmbeddedKafkaBroker;
import org.springframework.test.context.junit.jupiter.SpringExtension;

/** Serves {@link EmbeddedKlamm} on a test class that has no Spring context to own the cluster. */
final class ContextFreeExtension implements BeforeAllCallback, ParameterResolver {
    @Override
    public void beforeAll(ExtensionContext context) {
        brokerOf(context);
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        Class<?> type = parameter.getParameter().getType();
        return (type == Faults.class || EmbeddedKafkaBroker.class.isAssignableFrom(type)) && !hasSpringContext(context);
    }

    @Override
    public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
        EmbeddedKlammBroker broker = brokerOf(context).orElseThrow();
        return parameter.getParameter().getType() == Faults.class ? broker.faults() : broker;
    }

    /** That of the nearest annotated class, which starts at the first call. */
    private static Optional<EmbeddedKlammBroker> brokerOf(ExtensionContext context) {
        if (hasSpringContext(context)) {
            return Optional.empty();
        }
        EmbeddedKlamm klamm = context.getElement()
            .map(element -> AnnotatedElementUtils.findMergedAnnotation(element, EmbeddedKlamm.class)).orElse(null);
        if (klamm == null) {
            return context.getParent().flatMap(ContextFreeExtension::brokerOf);
        }
        Store store = context.getStore(Namespace.create(EmbeddedKlamm.class, context.getUniqueId()));
        if (store.get(Running.class) == null) {
            store.put(Running.class, new Running(Attributes.start(klamm, UnaryOperator.identity())));
        }
        return Optional.of(store.get(Running.class, Running.class).broker());
    }

    /** A nested class shares the context of the class around it. */
    private static boolean hasSpringContext(ExtensionContext context) {
        return context.getTestClass().stream()
            .flatMap(test -> AnnotationSupport.findRepeatableAnnotations(test, ExtendWith.class).stream())
            .flatMap(extensions -> Arrays.stream(extensions.value()))
            .anyMatch(SpringExtension.class::isAssignableFrom)
            || context.getParent().filter(ContextFreeExtension::hasSpringContext).isPresent();
    }

    /** Before 5.13, JUnit closes only its own kind of resource. */
    @SuppressWarnings("deprecation")
    private record Running(EmbeddedKlammBroker broker) implements AutoCloseable, Store.CloseableResource {
        @Override
        public void close() {
            broker.destroy();
        }
    }
}
