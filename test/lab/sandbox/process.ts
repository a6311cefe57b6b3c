import type { ChildProcess } from 'node:child_process';
import { readFileSync } from 'node:fs';

const KEPT_OUTPUT = 256 * 1024;
const STOP_GRACE_MS = 10_000;

/** `nsenter` and `unshare` stay outside a PID namespace, and fork the process that is inside it. */
export function childOf(pid: number): number | undefined {
  try {
    return Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8'), 10) || undefined;
  } catch {
    return undefined;
  }
}

/** A long-running program in a namespace. */
export class LabProcess {
  readonly name: string;
  /** Its exit code, or null if a signal ended it. */
  readonly exited: Promise<number | null>;
  /** The end of what it wrote to stdout and stderr. */
  output = '';
  running = true;
  private readonly wrapper: ChildProcess;

  constructor(name: string, wrapper: ChildProcess) {
    this.name = name;
    this.wrapper = wrapper;
    const keep = (data: Buffer | Error): void => {
      this.output = (this.output + data).slice(-KEPT_OUTPUT);
    };
    wrapper.stdout?.on('data', keep);
    wrapper.stderr?.on('data', keep);
    wrapper.on('error', keep);
    this.exited = new Promise((resolve) => {
      wrapper.on('close', (code) => {
        this.running = false;
        resolve(code);
      });
    });
  }

  /** The program's own id, as this machine sees it. */
  get pid(): number | undefined {
    return this.running && this.wrapper.pid ? childOf(this.wrapper.pid) : undefined;
  }

  signal(signal: NodeJS.Signals): void {
    const { pid } = this;
    try {
      if (pid) process.kill(pid, signal);
      // nsenter stops itself when its child is stopped, and would then never notice the child's end.
      if (signal === 'SIGKILL' || signal === 'SIGCONT') this.wrapper.kill('SIGCONT');
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
    }
  }

  /** As a kubelet does: the signal, then SIGKILL if that is ignored. */
  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null> {
    this.signal(signal);
    const killer = setInterval(() => this.signal('SIGKILL'), STOP_GRACE_MS);
    const code = await this.exited;
    clearInterval(killer);
    return code;
  }
}
