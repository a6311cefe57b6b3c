// Real nodes must leave the machine as it was, however the run ends.
import { execFileSync, spawn } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, it, onTestFinished } from 'vitest';
import { describeWith, program } from '../../support/requirements.ts';
import { waitFor } from '../index.ts';
import { CACHE, entriesOf } from './images/cache.ts';
import { NEEDS_REAL_NODES } from './story.ts';

/** Of the kernel-wide settings, these are counters that move by themselves. */
const COUNTERS = /^kernel\.(random\.|ns_last_pid|pty\.nr|perf_event_max_sample_rate)|^fs\.(\w+-(nr|state)|quota\.)/;
const SETTINGS = '^(kernel|vm|fs|user)\\.|^net\\.(ipv4\\.ip_forward|bridge\\.|netfilter\\.nf_conntrack_(max|buckets))';
const FOLDERS = ['/opt', '/opt/cni', '/var/lib', '/var/log', '/usr/libexec', '/etc/cni', '/run/containerd'];

const folderNames = (path) =>
  (existsSync(path) ? readdirSync(path, { withFileTypes: true }) : [])
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => join(path, name));

/** A kubelet makes its cgroups at the top, and runc under its own. Elsewhere, other programs make theirs all day. */
function cgroups() {
  const top = ['/sys/fs/cgroup', ...folderNames('/sys/fs/cgroup').filter((path) => existsSync(`${path}/cgroup.procs`))];
  const own = readFileSync('/proc/self/cgroup', 'utf8').match(/\/.*/g);
  return top.flatMap((root) => ['', ...new Set(own)].flatMap((path) => folderNames(join(root, path))));
}

function machineState() {
  const settings = execFileSync(program('sysctl'), ['--all', '--pattern', SETTINGS], {
    encoding: 'utf8',
    stdio: 'pipe',
  });
  return {
    settings: settings.split('\n').filter((line) => !COUNTERS.test(line)),
    cgroups: cgroups(),
    mounts: readFileSync('/proc/self/mountinfo', 'utf8'),
    devices: readdirSync('/sys/class/net'),
    folders: FOLDERS.flatMap(folderNames),
  };
}

function orNothing(read) {
  try {
    return read();
  } catch {
    return '';
  }
}

/** A process's children, their children, and so on, each with its name. */
function descendantsOf(pid) {
  const tasks = orNothing(() => readdirSync(`/proc/${pid}/task`)) || [];
  const children = tasks.flatMap(
    (task) => orNothing(() => readFileSync(`/proc/${pid}/task/${task}/children`, 'utf8')).match(/\d+/g) ?? [],
  );
  return children.flatMap((child) => [
    { pid: child, program: orNothing(() => readlinkSync(`/proc/${child}/exe`)) },
    ...descendantsOf(child),
  ]);
}

/** Runs module code in a process of its own. `./` is this folder. */
function startRun(code) {
  const run = spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', code], {
    cwd: import.meta.dirname,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => void run.kill('SIGKILL'));
  return run;
}

async function killOutright(run) {
  const processes = descendantsOf(run.pid);
  run.kill('SIGKILL');
  const survivors = () =>
    processes.filter(({ pid, program }) => program && orNothing(() => readlinkSync(`/proc/${pid}/exe`)) === program);
  await expect.poll(survivors, { timeout: 90_000, interval: 500 }).toEqual([]);
  return processes.map(({ program }) => program.split('/').at(-1));
}

describeWith(NEEDS_REAL_NODES, 'the machine', () => {
  it('is unchanged while real nodes run, and after their run is killed', async () => {
    // The files that stand in for the kubelet's settings are the node's own, and lie on tmpfs.
    const writable = `find /proc/sys -path /proc/sys/net -prune -o -type f -writable -not -fstype tmpfs -print
      find /sys/fs/cgroup /proc/sys/net/ipv4/ip_forward -maxdepth 1 -writable`;
    const before = machineState();
    const run = startRun(`
      import { Lab, oneLan } from '../index.ts';
      import { RealCluster } from './cluster.ts';
      const cluster = await RealCluster.start(new Lab(), oneLan(1));
      console.log(JSON.stringify(await cluster.nodes[0].host.sh(${JSON.stringify(writable)})));`);

    const { value: answer } = await createInterface(run.stdout)[Symbol.asyncIterator]().next();
    expect(JSON.parse(answer)).toBe('/proc/sys/net/ipv4/ip_forward\n');
    expect(machineState()).toEqual(before);

    const killed = await killOutright(run);
    expect(killed).toEqual(expect.arrayContaining(['kubelet', 'containerd', 'containerd-shim-runc-v2', 'kube-proxy']));
    expect(machineState()).toEqual(before);
  });

  it('keeps no mount, process or half-made cache entry when a build is killed', async () => {
    const kind = `killed${process.pid}`;
    const ownFiles = () => (existsSync(CACHE) ? readdirSync(CACHE) : []).filter((name) => name.startsWith(`${kind}-`));
    onTestFinished(() => {
      for (const name of ownFiles()) rmSync(join(CACHE, name), { recursive: true });
    });
    const before = machineState();
    const run = startRun(`
      import { cached } from './images/cache.ts';
      await cached({ kind: '${kind}', script: ['mount -t tmpfs tmpfs $out', 'sleep 600'] });`);
    await waitFor('the build', () => descendantsOf(run.pid).some(({ program }) => program.endsWith('/sleep')));

    await killOutright(run);

    expect(machineState()).toEqual(before);
    expect(entriesOf(kind)).toEqual([]);
  });
});
