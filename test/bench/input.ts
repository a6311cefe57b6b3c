// Whether the time and memory of `podpath diagnose` grow only with its input, also for shapes that could make them grow faster.
import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { tarOf } from '../../packages/snapshot/src/testing/inputs.ts';
import { scratchFolder } from '../support/process.ts';
import { type Benchmark, type Figure, scaled } from './benchmark.ts';

const MEGABYTE = 1024 * 1024;
const PODPATH = join(import.meta.dirname, '../../dist/podpath.js');
const REPORT_USAGE = `data:text/javascript,process.on('exit', () => console.error(JSON.stringify(process.resourceUsage())))`;

const addressOf = (index: number): string => `10.${64 + (index >> 8)}.${index & 255}`;
const repeated = (count: number, make: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => make(index)).join('');

const ROUTES = 'root@node-0:~# ip route\ndefault via 192.168.0.1 dev eth0\n';

function dumpOf(bytes: number): string {
  const rule = (index: number): string =>
    `-A KUBE-SERVICES -d ${addressOf(index % 30_000)}.1/32 -p tcp -m tcp --dport ${index % 60_000} -j RETURN\n`;
  return `*nat\n:KUBE-SERVICES - [0:0]\n${repeated(bytes / 72, rule)}COMMIT\n`;
}

/** About 8 kB for each node: its rules, its route, a pod, and a try from that pod. */
function sessionOf(bytes: number): string {
  const nodes = Math.ceil(bytes / 8192);
  const pod = (index: number): string => `web-${index} 1/1 Running 0 2d ${addressOf(index)}.5 node-${index}\n`;
  const onNode = (index: number): string =>
    [
      `Here is what I see on the next one.\nroot@node-${index}:~# ip r\n${addressOf(index)}.0/24 dev cni0 proto kernel src ${addressOf(index)}.1\n`,
      `root@node-${index}:~# iptables-save\n${dumpOf(7800)}`,
      `$ kubectl exec web-${index} -- curl ${addressOf((index + 1) % nodes)}.5\nok\n`,
    ].join('');
  return `$ kubectl get pods -o wide\nNAME READY STATUS RESTARTS AGE IP NODE\n${repeated(nodes, pod)}${repeated(nodes, onNode)}`;
}

const SHAPES: Record<string, (bytes: number) => string | Promise<Uint8Array>> = {
  'a session on many nodes': sessionOf,
  'one large dump': (bytes) => `${ROUTES}root@node-0:~# iptables-save\n${dumpOf(bytes)}`,
  'one command, run again and again': (bytes) =>
    ROUTES + `$ ssh node-0 ip r\ndefault dev eth0${' '.repeat(200)}\n`.repeat(bytes / 235),
  prose: (bytes) => ROUTES + 'It is broken, and I cannot tell why that is.\n'.repeat(bytes / 45),
  'one long line': (bytes) => `${ROUTES}\`\`\`\n${'**a 1.2: @['.repeat(bytes / 11)}`,
  'a tar.gz of small files': async (bytes) => {
    const files = Array.from({ length: bytes / 1024 }, (_, index) => [
      `notes/${index}`,
      `Nothing is in this file, number ${index}.`,
    ]);
    return gzipSync(await tarOf({ ...Object.fromEntries(files), routes: ROUTES }));
  },
  'a tar.gz of logs, ten times as large': async (bytes) =>
    gzipSync(await tarOf({ 'var/log/messages': Buffer.alloc(10 * bytes), routes: ROUTES })),
};

function usageOf(path: string): { seconds: number; megabytes: number } {
  const script = `"$0" --import "$1" "$2" diagnose "$3" 2>&1 >/dev/null || true`;
  const output = execFileSync('sh', ['-c', script, process.execPath, REPORT_USAGE, PODPATH, path], {
    encoding: 'utf8',
  });
  if (!output.startsWith('{')) throw new Error(`diagnose did not read ${path}: ${output}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(output);
  return { seconds: (userCPUTime + systemCPUTime) / 1e6, megabytes: maxRSS / 1024 };
}

export const input: Benchmark = {
  name: 'input',
  title: '`podpath diagnose` of 16 MB in several shapes',
  async run(size) {
    const folder = scratchFolder('input');
    const path = join(folder, 'input');
    const figuresOf = (shape: string, content: string | Uint8Array): Figure[] => {
      writeFileSync(path, content);
      const { seconds, megabytes } = usageOf(path);
      return [
        { measure: `CPU, ${shape}`, value: seconds, unit: 's', target: { atMost: 16 } },
        { measure: `Peak memory, ${shape}`, value: megabytes, unit: 'MB', target: { atMost: 1024 } },
      ];
    };
    try {
      const figures = figuresOf('two lines', ROUTES);
      for (const [shape, make] of Object.entries(SHAPES))
        figures.push(...figuresOf(shape, await make(scaled(16 * MEGABYTE, size, MEGABYTE / 16))));
      return figures;
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  },
};
