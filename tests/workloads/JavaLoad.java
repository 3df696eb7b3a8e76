// Java programs that know their own answer: `java JavaLoad SECONDS MODE...` runs each mode on a
// thread of its name, and prints "ready" once they have warmed up. Tests find lines by their
// comments.
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongUnaryOperator;
import java.util.zip.Deflater;

public class JavaLoad {
	static final long FACTOR = 6364136223846793005L;
	static final Object monitor = new Object(), turn = new Object();
	static final ReentrantLock lock = new ReentrantLock();
	static final Object LEFT = new Object(), RIGHT = new Object();
	static final CountDownLatch bothLocked = new CountDownLatch(2);
	static volatile long sink;
	static volatile long rounds;

	// The same chain of multiplications three times, so that time goes by the count.
	static long half(long x, long count) {
		for (long i = 0; i < count; i++) x = (x ^ x >>> 7) * FACTOR; // in half
		return x;
	}

	static long third(long x, long count) {
		for (long i = 0; i < count; i++) x = (x ^ x >>> 7) * FACTOR; // in third
		return x;
	}

	static long fifth(long x, long count) {
		for (long i = 0; i < count; i++) x = (x ^ x >>> 7) * FACTOR; // in fifth
		return x;
	}

	static long round(long x, long unit) {
		x = half(x, 5 * unit);
		x = third(x, 3 * unit);
		return fifth(x, 2 * unit);
	}

	// Takes 50%, 30% and 20%, below `depth` more frames.
	static void shares(int depth) {
		if (depth > 0) {
			shares(depth - 1);
			return;
		}
		for (;; rounds++)
			sink = round(sink | 1, 1000);
	}

	// The same shares in bursts of half a millisecond, 2 ms apart.
	static void server() {
		for (int i = 0; i < 20000; i++)
			sink = round(sink | 1, 100);
		for (;; rounds++) {
			for (long end = System.nanoTime() + 500_000; System.nanoTime() < end;)
				sink = round(sink | 1, 1000);
			LockSupport.parkNanos(2_000_000);
		}
	}

	// The VM calls this initializer, which calls zlib through JNI.
	static class Packer {
		static {
			pack();
		}
	}

	static void pack() {
		byte[] in = new byte[1 << 16], out = new byte[1 << 17];
		new java.util.Random(1).nextBytes(in);
		for (Deflater deflater = new Deflater();; deflater.reset()) {
			deflater.setInput(in);
			deflater.finish();
			deflater.deflate(out);
		}
	}

	// Spends its time in a stub of the VM's.
	static void copy() {
		byte[] from = new byte[1 << 16], to = new byte[1 << 16];
		for (;;)
			copyOnce(from, to);
	}

	static void copyOnce(byte[] from, byte[] to) {
		System.arraycopy(from, 0, to, 0, from.length);
	}

	public static class Gen0000 implements LongUnaryOperator {
		public long applyAsLong(long x) {
			for (long i = 0; i < 1000; i++)
				x = (x ^ x >>> 7) * FACTOR;
			return x;
		}
	}

	static class Loader extends ClassLoader {
		Class<?> define(byte[] bytes) {
			return defineClass(null, bytes, 0, bytes.length);
		}
	}

	static void runGeneration(String template, String name) throws Exception {
		byte[] bytes = template.replace("Gen0000", name).getBytes(StandardCharsets.ISO_8859_1);
		var code = (LongUnaryOperator)new Loader().define(bytes).getConstructor().newInstance();
		long end = System.nanoTime() + 400_000_000;
		Thread thread = new Thread(() -> {
			while (System.nanoTime() < end)
				sink = code.applyAsLong(sink | 1);
		}, name);
		thread.start();
		thread.join();
	}

	// Runs one class after another on a thread of its name. Each is unloaded before the next,
	// which thus gets its addresses.
	static void churn() throws Exception {
		try (InputStream in = JavaLoad.class.getResourceAsStream("JavaLoad$Gen0000.class")) {
			String template = new String(in.readAllBytes(), StandardCharsets.ISO_8859_1);
			for (int i = 1001;; i++) {
				runGeneration(template, "Gen" + i);
				System.gc();
			}
		}
	}

	// Holds both locks nearly all the time.
	static void holder() throws InterruptedException {
		for (;; Thread.sleep(5)) {
			synchronized (monitor) {
				lock.lock();
				Thread.sleep(200);
				lock.unlock();
			}
		}
	}

	static void enterMonitor() throws InterruptedException {
		for (;; Thread.sleep(2)) {
			synchronized (monitor) {
				sink++;
			}
		}
	}

	// Threads take turns with a monitor, and each holds it for its own time.
	static void takeTurns(int millis) throws InterruptedException {
		for (;; Thread.sleep(1)) {
			synchronized (turn) {
				if (millis > 0)
					Thread.sleep(millis);
			}
		}
	}

	static void takeLock() throws InterruptedException {
		for (;; Thread.sleep(2)) {
			lock.lock();
			lock.unlock();
		}
	}

	static void awaitNotice() throws InterruptedException {
		Object own = new Object();
		synchronized (own) {
			for (;;)
				own.wait(100);
		}
	}

	static void awaitForever() throws InterruptedException {
		new CountDownLatch(1).await();
	}

	static void deadlock(Object first, Object second) throws InterruptedException {
		synchronized (first) {
			bothLocked.countDown();
			bothLocked.await();
			synchronized (second) { // deadlocks
				sink++;
			}
		}
	}

	// Answers each byte of input with the rounds so far.
	static void count() throws java.io.IOException {
		while (System.in.read() >= 0)
			System.out.println(rounds);
	}

	static void run(String mode) {
		try {
			switch (mode) {
			case "shares" -> shares(0);
			case "deep" -> shares(100);
			case "server" -> server();
			case "jni" -> Class.forName("JavaLoad$Packer");
			case "copy" -> copy();
			case "churn" -> churn();
			case "holder" -> holder();
			case "monitor" -> enterMonitor();
			case "slow" -> takeTurns(30);
			case "brisk" -> takeTurns(10);
			case "quick" -> takeTurns(0);
			case "lock" -> takeLock();
			case "notice" -> awaitNotice();
			case "latch" -> awaitForever();
			case "left" -> deadlock(LEFT, RIGHT);
			case "right" -> deadlock(RIGHT, LEFT);
			case "counter" -> count();
			default -> throw new IllegalArgumentException(mode);
			}
		} catch (Exception error) {
			error.printStackTrace();
			System.exit(1);
		}
	}

	static void start(String mode) {
		Thread thread = new Thread(() -> run(mode), mode);
		thread.setDaemon(true);
		thread.start();
	}

	public static void main(String[] args) throws InterruptedException {
		for (int i = 1; i < args.length; i++)
			start(args[i]);
		Thread.sleep(500);
		System.out.println("ready");
		start("counter");
		Thread.sleep((long)(1000 * Double.parseDouble(args[0])));
	}
}
