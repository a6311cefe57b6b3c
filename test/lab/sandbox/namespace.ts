// A machine or a pod: network, mount, PID, host name and time namespaces of its own.
//
// None of them has a name, and their files are in memory. They last as long as their first process, which waits on a
// pipe from this one. However this process ends, SIGKILL included, the pipe closes and the kernel removes the rest.
import { type ChildProcess, type StdioOptions, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { uptime } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { TOOLS_DIR } from '../../support/requirements.ts';
import { childOf, LabProcess } from './process.ts';
import { batch, quote, writeFile } from './shell.ts';
import { waitFor } from './wait.ts';

export const LAB_PATH = [dirname(process.execPath), '/usr/sbin:/usr/bin:/sbin:/bin', join(TOOLS_DIR, 'bin')].join(':');

/** Where each machine keeps the lab's own files. */
export const SCRATCH = '/run/lab';

/** What `/proc` gives as a machine's kernel version. */
export const KERNEL_RELEASE = `${SCRATCH}/osrelease`;

/** Folders of which each machine has its own copy. `/run` is its own too, and starts empty. */
export const PRIVATE_FOLDERS = ['/etc', '/var/lib'];

/** Where a machine keeps what it has changed in one of its private folders. */
export function changesIn(folder: string): string {
  return `${SCRATCH}/layers${folder}/upper`;
}

export interface RunOptions {
  /** Added to a bare environment: nothing is inherited, least of all a proxy. */
  env?: Record<string, string>;
  cwd?: string;
  input?: string;
}

export interface Outcome {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** What code needs of a machine to run programs on it, from outside or from within. */
export type Shell = Pick<Namespace, 'name' | 'attempt' | 'run' | 'sh' | 'ip' | 'start'>;

function machineSetup(bootId: string): string[] {
  const overlay = (folder: string): string => {
    const [upper, work] = [changesIn(folder), `${changesIn(folder)}.work`];
    const options = `lowerdir=${folder},upperdir=${upper},workdir=${work}`;
    return `mkdir -p ${upper} ${work}; mount -n -t overlay -o ${options} overlay ${folder}`;
  };
  return [
    'mount -n -t tmpfs -o mode=755 tmpfs /run',
    ...PRIVATE_FOLDERS.map(overlay),
    'rm -rf /etc/resolv.conf /etc/cni /etc/rancher /var/lib/rancher; : > /etc/resolv.conf',
    `echo ${bootId} > ${SCRATCH}/boot_id`,
    `uname -r > ${KERNEL_RELEASE}`,
  ];
}

function podSetup(): string[] {
  const file = `${SCRATCH}/resolv.${randomUUID()}`;
  return [`: > ${file}; mount -n --bind ${file} /etc/resolv.conf`];
}

export class Namespace {
  readonly name: string;
  readonly bootId: string;
  readonly processes: LabProcess[] = [];
  /** Its first process, as this machine sees it. */
  readonly pid: number;
  private readonly holder: ChildProcess;
  private readonly closed: Promise<unknown>;

  private constructor(name: string, bootId: string, holder: ChildProcess, pid: number) {
    this.name = name;
    this.bootId = bootId;
    this.holder = holder;
    this.pid = pid;
    this.closed = once(holder, 'exit');
  }

  /** With a `host`, it is a pod: it shares that machine's files, except `resolv.conf`, and dies with it. */
  static async create(name: string, host?: Namespace): Promise<Namespace> {
    const bootId = host?.bootId ?? randomUUID();
    const script = [
      ...(host ? podSetup() : machineSetup(bootId)),
      `mount -n --bind ${SCRATCH}/boot_id /proc/sys/kernel/random/boot_id`,
      `mount -n --bind ${KERNEL_RELEASE} /proc/sys/kernel/osrelease`,
      'mount -n -t sysfs -o ro sysfs /sys',
      `echo ${quote(name.slice(0, 63))} > /proc/sys/kernel/hostname`,
      'echo 0 > /proc/sys/net/ipv6/conf/default/accept_dad',
      'ip link set lo up',
      'echo ready; read -r _',
    ].join('\n');
    const justBooted = host ? [] : ['--time', `--boottime=-${Math.floor(uptime()) - 1}`];
    const unshare = ['unshare', '--net', '--mount', '--uts', '--ipc', '--pid', '--fork', '--mount-proc', ...justBooted];
    const holder = launch([...(host?.prefix ?? []), ...unshare, 'bash', '--norc', '-ec', script], {}, 'pipe');
    const errors = text(holder.stderr as NodeJS.ReadableStream);
    const ready = once(holder.stdout as NodeJS.ReadableStream, 'data').then(() => true);
    const started = await Promise.race([ready, errors.then(() => false)]);
    const outer = host ? childOf(holder.pid ?? 0) : holder.pid;
    const pid = started && outer && childOf(outer);
    if (!pid) {
      holder.stdin?.destroy();
      throw new Error(`Cannot make the namespace ${name}: ${await errors}`);
    }
    return new Namespace(name, bootId, holder, pid);
  }

  get alive(): boolean {
    return this.holder.exitCode === null && this.holder.signalCode === null && !this.holder.stdin?.destroyed;
  }

  /** Put this before a command to run it here. */
  get prefix(): string[] {
    // The kernel reuses process ids, so that of a namespace that is gone must never be entered.
    if (!this.alive) throw new Error(`The namespace ${this.name} is gone`);
    return ['nsenter', `--target=${this.pid}`, '--net', '--mount', '--uts', '--ipc', '--pid', '--time'];
  }

  /** Runs a command to its end, whatever its exit code. */
  attempt(command: string[], options: RunOptions = {}): Promise<Outcome> {
    return finish(this.launch(command, options, 'pipe'), options.input);
  }

  /** Runs a command and returns its output. Throws if it fails. */
  async run(command: string[], options: RunOptions = {}): Promise<string> {
    return this.outputOf(command, await this.attempt(command, options));
  }

  /** Runs shell lines, and stops at the first that fails. */
  sh(...lines: string[]): Promise<string> {
    return this.run(['bash', '--norc', '-ec', lines.join('\n')]);
  }

  /** Runs `ip` commands, given without the `ip`, in one batch. */
  ip(...commands: string[]): Promise<string> {
    return this.sh(batch('ip', commands));
  }

  async write(path: string, content: string): Promise<void> {
    await this.sh(writeFile(path, content));
  }

  /** A file's text, or nothing if it is not there. */
  async read(path: string): Promise<string> {
    return (await this.attempt(['cat', path])).stdout;
  }

  /** Joins this namespace to another with a veth pair. Both ends are left down. */
  async cable(device: string, peer: Namespace, peerDevice: string): Promise<void> {
    // Only the network is entered, since `ip` finds the peer by an id that is valid outside.
    const enter = [...this.prefix.slice(0, 2), '--net'];
    const add = ['ip', 'link', 'add', device, 'type', 'veth', 'peer', 'name', peerDevice, 'netns', `${peer.pid}`];
    this.outputOf(add, await finish(launch([...enter, ...add], {}, 'pipe')));
  }

  /** Starts a program that keeps running. With `ready`, waits until its output matches. */
  async start(name: string, command: string[], options: RunOptions & { ready?: RegExp } = {}): Promise<LabProcess> {
    const started = new LabProcess(`${this.name}/${name}`, this.launch(command, options, ['ignore', 'pipe', 'pipe']));
    this.processes.push(started);
    const isReady = (): boolean => (options.ready ? options.ready.test(started.output) : started.pid !== undefined);
    await waitFor(`${started.name} to start`, () => isReady() || !started.running);
    if (options.ready && !isReady()) throw new Error(`${started.name} ended at once:\n${started.output.slice(-2000)}`);
    return started;
  }

  launch(command: string[], options: RunOptions, stdio: StdioOptions): ChildProcess {
    const changeFolder = options.cwd ? ['env', `--chdir=${options.cwd}`] : [];
    return launch([...this.prefix, ...changeFolder, ...command], options, stdio);
  }

  /** Pulls the plug: every process ends at once. */
  async destroy(): Promise<void> {
    this.holder.stdin?.destroy();
    await this.closed;
  }

  private outputOf(command: string[], { code, stdout, stderr }: Outcome): string {
    if (code !== 0) throw new Error(`In ${this.name}, this exited with ${code}: ${command.join(' ')}\n${stderr}`);
    return stdout;
  }
}

function launch([file = '', ...args]: string[], options: RunOptions, stdio: StdioOptions): ChildProcess {
  // Detached, so that Ctrl-C reaches only this process, and the rest goes down in the usual order.
  return spawn(file, args, { stdio, detached: true, env: { PATH: LAB_PATH, HOME: SCRATCH, ...options.env } });
}

async function finish(child: ChildProcess, input = ''): Promise<Outcome> {
  // A command may well exit without reading its input.
  child.stdin?.on('error', () => {}).end(input);
  const [stdout, stderr, [code]] = await Promise.all([
    text(child.stdout as NodeJS.ReadableStream),
    text(child.stderr as NodeJS.ReadableStream),
    once(child, 'close'),
  ]);
  return { code, stdout, stderr };
}
