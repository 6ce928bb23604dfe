package klamm.junit;

import static org.junit.platform.commons.support.AnnotationSupport.findAnnotation;

import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Field;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.platform.commons.support.HierarchyTraversalMode;
import org.junit.platform.commons.support.ModifierSupport;
import org.junit.platform.commons.support.ReflectionSupport;
import org.opentest4j.TestAbortedException;

/** Does the work of {@link Klamm}. A cluster is kept in the store of its class or test, which JUnit closes. */
final class KlammExtension implements BeforeAllCallback, BeforeEachCallback, AfterEachCallback, ParameterResolver {
    @Override
    public void beforeAll(ExtensionContext context) {
        Optional<KlammCluster> cluster = clusterOf(context);
        Class<?> type = context.getRequiredTestClass();
        cluster.ifPresent(it -> context.getTestInstance().ifPresent(instance -> fill(instance, it)));
        for (Field field : fieldsToFill(type, true)) {
            set(field, null, cluster.orElseThrow(() -> tooEarly(field)));
        }
    }

    @Override
    public void beforeEach(ExtensionContext context) {
        KlammCluster cluster = clusterOf(context).orElseThrow();
        context.getRequiredTestInstances().getAllInstances().forEach(instance -> fill(instance, cluster));
    }

    @Override
    public void afterEach(ExtensionContext context) {
        if (context.getExecutionException().filter(thrown -> !(thrown instanceof TestAbortedException)).isPresent()) {
            ownerOf(context).map(owner -> storeOf(owner).get(Running.class, Running.class))
                .ifPresent(running -> System.err.println("klamm's log:\n" + running.cluster().log()));
        }
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        return partFor(parameter).isPresent();
    }

    @Override
    public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
        KlammCluster cluster = clusterOf(context).orElseThrow(() -> tooEarly(parameter.getDeclaringExecutable()));
        return partFor(parameter).orElseThrow().apply(cluster);
    }

    /** Starts it at the first call. Outside a test there is none if each test has its own. */
    private static Optional<KlammCluster> clusterOf(ExtensionContext context) {
        return ownerOf(context).map(owner -> {
            Klamm klamm = annotationOf(nearestAnnotated(context)).orElseThrow();
            return storeOf(owner).getOrComputeIfAbsent(Running.class, key -> new Running(start(klamm)), Running.class);
        }).map(Running::cluster);
    }

    private static Optional<ExtensionContext> ownerOf(ExtensionContext context) {
        ExtensionContext annotated = nearestAnnotated(context);
        boolean perTest = annotated.getTestMethod().isPresent() || annotationOf(annotated).orElseThrow().perTest();
        return perTest ? context.getTestMethod().map(method -> context) : Optional.of(annotated);
    }

    private static ExtensionContext nearestAnnotated(ExtensionContext context) {
        return annotationOf(context).isPresent() ? context : nearestAnnotated(context.getParent().orElseThrow());
    }

    private static Optional<Klamm> annotationOf(ExtensionContext context) {
        return findAnnotation(context.getElement(), Klamm.class);
    }

    /** A namespace for each owner, since a store otherwise shows what its parents hold. */
    private static ExtensionContext.Store storeOf(ExtensionContext owner) {
        return owner.getStore(Namespace.create(Klamm.class, owner.getUniqueId()));
    }

    private static KlammCluster start(Klamm klamm) {
        return KlammCluster.builder().nodes(klamm.nodes()).topics(klamm.topics()).settings(klamm.settings())
            .arguments(klamm.arguments()).start();
    }

    private static void fill(Object instance, KlammCluster cluster) {
        fieldsToFill(instance.getClass(), false).forEach(field -> set(field, instance, cluster));
    }

    private static List<Field> fieldsToFill(Class<?> type, boolean areStatic) {
        return ReflectionSupport.findFields(type, field -> partFor(field).isPresent()
            && !ModifierSupport.isFinal(field)
            && ModifierSupport.isStatic(field) == areStatic, HierarchyTraversalMode.TOP_DOWN);
    }

    private static void set(Field field, Object instance, KlammCluster cluster) {
        try {
            field.setAccessible(true);
            field.set(instance, partFor(field).orElseThrow().apply(cluster));
        } catch (IllegalAccessException e) {
            throw new ExtensionConfigurationException("cannot set " + field, e);
        }
    }

    private static Optional<Function<KlammCluster, Object>> partFor(Field field) {
        return partFor(field.getType(), findAnnotation(field, BootstrapServers.class).isPresent());
    }

    private static Optional<Function<KlammCluster, Object>> partFor(ParameterContext parameter) {
        return partFor(parameter.getParameter().getType(), parameter.isAnnotated(BootstrapServers.class));
    }

    private static Optional<Function<KlammCluster, Object>> partFor(Class<?> type, boolean wantsAddress) {
        if (wantsAddress && type != String.class) {
            throw new ExtensionConfigurationException("@BootstrapServers needs a String, not a " + type.getName());
        }
        return Optional.ofNullable(wantsAddress ? KlammCluster::bootstrapServers
            : type == Faults.class ? KlammCluster::faults
            : type == KlammCluster.class ? cluster -> cluster
            : null);
    }

    private static ExtensionConfigurationException tooEarly(AnnotatedElement user) {
        return new ExtensionConfigurationException("with @Klamm(perTest = true) there is no cluster yet for " + user
            + "; use an instance field, or a parameter of a test or of a @BeforeEach method");
    }

    /** Before 5.13, JUnit closes only its own kind of resource. */
    @SuppressWarnings("deprecation")
    private record Running(KlammCluster cluster) implements AutoCloseable, ExtensionContext.Store.CloseableResource {
        @Override
        public void close() {
            cluster.close();
        }
    }
}
