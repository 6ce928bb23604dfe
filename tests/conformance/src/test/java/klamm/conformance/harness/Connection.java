package klamm.conformance.harness;

import static klamm.conformance.harness.Checks.assertContains;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.stream.Stream;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.message.ResponseHeaderData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Message;
import org.apache.kafka.common.protocol.MessageUtil;
import org.apache.kafka.common.utils.Utils;

/**
 * A socket that speaks Kafka's message classes at any version. Every reply must carry the next correlation id, parse
 * with no bytes left over, and encode back to the bytes that arrived.
 */
public final class Connection implements AutoCloseable {
    public static final String CLIENT_ID = "conformance";

    private record Sent(ApiKeys api, short version, int correlationId) {
    }

    private final Socket socket;
    private final DataInputStream input;
    private final Queue<Sent> unanswered = new ArrayDeque<>();
    private final List<Sent> answered = new ArrayList<>();
    private String clientId = CLIENT_ID;
    private int nextCorrelationId;

    Connection(Address address) {
        try {
            socket = new Socket(address.host(), address.port());
            socket.setTcpNoDelay(true);
            socket.setSoTimeout((int) Checks.PATIENCE.toMillis());
            input = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static int latest(ApiKeys api) {
        return api.latestVersion(false);
    }

    public static byte[] encode(Message message, int version) {
        return Utils.toArray(MessageUtil.toByteBufferAccessor(message, (short) version).buffer());
    }

    /** The parts behind their total length. */
    public static byte[] frame(byte[]... parts) {
        int size = Stream.of(parts).mapToInt(part -> part.length).sum();
        ByteBuffer frame = ByteBuffer.allocate(Integer.BYTES + size).putInt(size);
        Stream.of(parts).forEach(frame::put);
        return frame.array();
    }

    public Connection clientId(String id) {
        clientId = id;
        return this;
    }

    public Connection nextCorrelationId(int id) {
        nextCorrelationId = id;
        return this;
    }

    /** Asks at the API's highest version. */
    public <R extends ApiMessage> R call(ApiMessage request) {
        return call(request, latest(ApiKeys.forId(request.apiKey())));
    }

    public <R extends ApiMessage> R call(ApiMessage request, int version) {
        send(request, version);
        return receive();
    }

    public void send(ApiMessage request, int version) {
        write(prepare(request, version));
    }

    /** The frame of a request whose reply is now expected, for the caller to write. */
    public byte[] prepare(ApiMessage request, int version) {
        return frame(header(ApiKeys.forId(request.apiKey()), version, version), encode(request, version));
    }

    /** Sends a request that must get no reply. */
    public void sendOneWay(ApiMessage request, int version) {
        byte[] header = encodeHeader(ApiKeys.forId(request.apiKey()), version, nextCorrelationId++);
        write(frame(header, encode(request, version)));
    }

    /** The header of a request whose reply is now expected, in the layout of replyVersion. */
    public byte[] header(ApiKeys api, int version, int replyVersion) {
        unanswered.add(new Sent(api, (short) replyVersion, nextCorrelationId));
        return encodeHeader(api, version, nextCorrelationId++);
    }

    public void write(byte[] bytes) {
        try {
            socket.getOutputStream().write(bytes);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The reply to the oldest unanswered request. */
    @SuppressWarnings("unchecked")
    public <R extends ApiMessage> R receive() {
        Sent sent = unanswered.remove();
        ByteBuffer bytes = readFrame(sent);
        short headerVersion = sent.api().responseHeaderVersion(sent.version());
        assertEquals(sent.correlationId(), parse(new ResponseHeaderData(), bytes, headerVersion).correlationId());
        ApiMessage reply = parse(sent.api().messageType.newResponse(), bytes, sent.version());
        assertEquals(0, bytes.remaining(), () -> "bytes left over in the reply to " + sent);
        answered.add(sent);
        return (R) reply;
    }

    /** Sends a frame that has no header, and returns the one that answers it. */
    public byte[] callBare(byte[] message) {
        write(frame(message));
        return readFrame(null).array();
    }

    /** Asserts that the broker closes the connection without another byte. */
    public void assertClosed() {
        try {
            assertEquals(-1, input.read(), "the broker answered instead of closing the connection");
        } catch (SocketException e) {
            // A close with unread input arrives as a reset.
            assertContains(e.getMessage(), "reset");
        } catch (IOException e) {
            throw new UncheckedIOException("the connection stayed open", e);
        }
    }

    @Override
    public void close() {
        try {
            socket.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    boolean wasAnswered(ApiKeys api, short version) {
        return answered.stream().anyMatch(sent -> sent.api() == api && sent.version() == version);
    }

    private byte[] encodeHeader(ApiKeys api, int version, int correlationId) {
        RequestHeaderData header = new RequestHeaderData().setRequestApiKey(api.id)
            .setRequestApiVersion((short) version).setCorrelationId(correlationId).setClientId(clientId);
        return encode(header, api.requestHeaderVersion((short) version));
    }

    private ByteBuffer readFrame(Sent sent) {
        try {
            return ByteBuffer.wrap(input.readNBytes(input.readInt()));
        } catch (IOException e) {
            throw new UncheckedIOException("no reply to " + sent, e);
        }
    }

    private static <M extends Message> M parse(M message, ByteBuffer bytes, short version) {
        int start = bytes.position();
        message.read(new ByteBufferAccessor(bytes), version);
        assertArrayEquals(encode(message, version), Arrays.copyOfRange(bytes.array(), start, bytes.position()),
            () -> "Kafka would encode this otherwise: " + message);
        return message;
    }
}
