import type { Trace, TraceOptions } from '@podpath/engine';
import { type Command, Option } from 'commander';
import { clusterOption, type JsonOption, jsonOption, parseCount } from '../options.ts';
import { printResult } from '../output/style.ts';
import { renderTrace } from '../output/trace.ts';
import { get, path } from '../remote.ts';
import { parseTime } from '../time.ts';

interface Options extends JsonOption, Omit<TraceOptions, 'family'> {
  cluster?: string;
  capture?: string;
  at?: string;
  ipv6?: true;
}

const HELP = `
Each end is a node (meaning a pod on it), namespace/pod, namespace/workload or an address; the destination
may also be namespace/service[:port], or its DNS name. --cluster needs PODPATH_KEY; --capture works offline.
Exit code: 0 delivered, 1 dropped, 2 unknown.

Examples:
  podpath trace -c prod worker-1 worker-2
  podpath trace -c prod shop/web db.shop.svc.cluster.local:5432
  podpath trace -c prod worker-1 kube-system/kube-dns:53 --protocol udp --at 2h
  podpath trace --capture ./capture worker-1 worker-2 --size 1450`;

const EXIT_CODES: Record<Trace['outcome'], number> = { delivered: 0, dropped: 1, unknown: 2 };

async function ask(from: string, to: string, options: Options): Promise<Trace> {
  const { cluster, capture, at, protocol, port, size, backend } = options;
  const packet: TraceOptions = { protocol, port, size, backend, family: options.ipv6 && 6 };
  if (cluster !== undefined) return get(path`/v1/clusters/${cluster}/trace`, { from, to, at, ...packet });
  if (capture === undefined) throw new Error('say where to look, with --cluster NAME or --capture DIR');
  const { readCapture, stateOfCapture } = await import('@podpath/snapshot/capture');
  const { trace } = await import('@podpath/engine');
  return trace(stateOfCapture(readCapture(capture), Date.now()), from, to, packet);
}

async function run(from: string, to: string, options: Options): Promise<void> {
  const trace = await ask(from, to, options);
  printResult(trace, options, renderTrace(trace));
  process.exitCode = EXIT_CODES[trace.outcome];
}

export function registerTrace(program: Command): void {
  program
    .command('trace <from> <to>')
    .description('follow a packet and its reply, hop by hop')
    .addOption(clusterOption())
    .addOption(new Option('--capture <dir>', 'a capture instead of a cluster').conflicts(['cluster', 'at']))
    .option('--at <time>', 'a past moment: an RFC 3339 time, or an age such as 2h', parseTime)
    .addOption(
      new Option('--protocol <protocol>', "default: the service's own, or tcp").choices(['tcp', 'udp', 'sctp', 'icmp']),
    )
    .option('--port <port>', 'the destination port', parseCount)
    .option('--size <bytes>', 'the whole IP packet', parseCount)
    .option('--backend <address>', "which of a service's backends to follow")
    .option('-6, --ipv6', 'use IPv6')
    .addOption(jsonOption())
    .addHelpText('after', HELP)
    .action(run);
}
