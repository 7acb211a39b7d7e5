// A thread that ends the process when a trial spins or takes too much memory. It counts processor
// time, so that a busy machine makes no hang.
const { writeSync } = require('node:fs');
const { workerData } = require('node:worker_threads');

/** The running trial's number, or 0; its limits in milliseconds and KiB; and the file of records. @type {Int32Array} */
const shared = workerData;

function used() {
  const { user, system } = process.cpuUsage();
  return { millis: (user + system) / 1000, kib: process.memoryUsage.rss() / 1024 };
}

let watching = 0;
let start = used();
setInterval(() => {
  const [trial, millis, kib, file] = shared;
  const now = used();
  if (trial === 0 || trial !== watching) {
    watching = trial;
    start = now;
  } else if (now.millis - start.millis > millis || now.kib - start.kib > kib) {
    writeSync(file, `\n${JSON.stringify({ end: { outcome: now.kib - start.kib > kib ? 'exhausted' : 'hung' } })}\n`);
    // worker.sh gave the framework a process group of its own.
    process.kill(0, 'SIGKILL');
  }
}, 50);
