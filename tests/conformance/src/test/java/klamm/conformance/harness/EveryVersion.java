package klamm.conformance.harness;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.lang.reflect.Method;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.protocol.ApiKeys;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.ArgumentsProvider;
import org.junit.jupiter.params.provider.ArgumentsSource;
import org.junit.jupiter.params.support.ParameterDeclarations;

/** Runs a test once for each version of an API that Kafka serves, and fails it if it did not use that version. */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@ParameterizedTest(name = "v{0}")
@ArgumentsSource(EveryVersion.Versions.class)
@ExtendWith(EveryVersion.Versions.class)
public @interface EveryVersion {
    ApiKeys value();

    /** Leaves out lower versions. */
    int from() default 0;

    /** Supplies the versions and checks their use. */
    final class Versions implements ArgumentsProvider, InvocationInterceptor {
        public static IntStream of(EveryVersion annotation) {
            ApiKeys api = annotation.value();
            return IntStream.rangeClosed(Math.max(annotation.from(), api.oldestVersion()), api.latestVersion(false));
        }

        @Override
        public Stream<Arguments> provideArguments(ParameterDeclarations parameters, ExtensionContext context) {
            return of(context.getRequiredTestMethod().getAnnotation(EveryVersion.class)).mapToObj(Arguments::of);
        }

        @Override
        public void interceptTestTemplateMethod(Invocation<Void> invocation, ReflectiveInvocationContext<Method> call,
                ExtensionContext context) throws Throwable {
            invocation.proceed();
            ApiKeys api = call.getExecutable().getAnnotation(EveryVersion.class).value();
            short version = ((Integer) call.getArguments().get(0)).shortValue();
            BrokerTest test = (BrokerTest) context.getRequiredTestInstance();
            assertTrue(test.wasAnswered(api, version), "the test never used " + api + " v" + version);
        }
    }
}
