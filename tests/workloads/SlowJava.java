import java.lang.management.ManagementFactory;
import java.util.concurrent.Executors;

/** Java programs that are slow for a known cause: `SlowJava NAME`. */
public class SlowJava {
    static final Object ledger = new Object();
    static volatile long sink;

    static void scoreOrders() {
        long hash = sink;
        for (int i = 0; i < 5_000_000; i++) {
            hash = hash * 31 + (hash >>> 7);
        }
        sink = hash;
    }

    static void postEntry() throws InterruptedException {
        synchronized (ledger) {
            Thread.sleep(50);
        }
    }

    static void contend() throws InterruptedException {
        for (int i = 0; i < 4; i++) {
            Executors.newSingleThreadExecutor().submit(() -> {
                while (true) {
                    postEntry();
                }
            });
        }
        Thread.sleep(1500);
    }

    static void idle() throws InterruptedException {
        var pool = Executors.newFixedThreadPool(3);
        for (int i = 0; i < 3; i++) {
            pool.execute(Thread::yield);
        }
        Thread.sleep(2000);
    }

    public static void main(String[] args) throws InterruptedException {
        if (args[0].equals("hot")) {
            while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < 1.2e9) {
                scoreOrders();
            }
        } else if (args[0].equals("contended")) {
            contend();
        } else {
            idle();
        }
        System.exit(0);
    }
}
