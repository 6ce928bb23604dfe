package klamm.conformance.applications;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Future;
import klamm.conformance.clients.Clients;
import klamm.conformance.harness.Address;
import klamm.conformance.harness.Batch;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;

/** Writes the input of {@link PaidOrders}, and works out what must come of it. */
final class Shop implements AutoCloseable {
    private static final int CUSTOMERS = 7;
    private static final int MS_BETWEEN_ORDERS = 20;

    private final KafkaProducer<String, String> producer;
    private final List<Future<RecordMetadata>> sends = new ArrayList<>();
    private final Map<String, List<String>> counts = new TreeMap<>();
    private int orders;
    private int paid;

    Shop(Address broker) {
        producer = Clients.producer(broker, "linger.ms=50");
    }

    /** Sends one more order. Every fifth is never paid. */
    synchronized void sell() {
        String order = "order-" + orders;
        String customer = "customer-" + orders % CUSTOMERS;
        long time = Batch.TIME + (long) orders * MS_BETWEEN_ORDERS;
        sends.add(producer.send(new ProducerRecord<>(PaidOrders.ORDERS, null, time, order, customer)));
        if (++orders % 5 != 0) {
            sends.add(producer.send(new ProducerRecord<>(PaidOrders.PAYMENTS, null, time, order, "paid")));
            List<String> updates = counts.computeIfAbsent(customer + "@" + (time - time % PaidOrders.WINDOW.toMillis()),
                window -> new ArrayList<>());
            updates.add(String.valueOf(updates.size() + 1));
            paid++;
        }
    }

    synchronized int paid() {
        return paid;
    }

    /** Each key's values in order, once all that was sent is acknowledged. */
    synchronized Map<String, List<String>> expectedCounts() throws Exception {
        for (Future<RecordMetadata> send : sends) {
            send.get();
        }
        return counts;
    }

    @Override
    public void close() {
        producer.close();
    }
}
