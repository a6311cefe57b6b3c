import type { Environment } from './settings.ts';
import { keepMemorySmall } from './support/memory.ts';

export const PROGRAMS = ['node', 'probe', 'cluster'] as const;
export type ProgramName = (typeof PROGRAMS)[number];

function stopSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGTERM', 'SIGINT']) process.once(name, () => controller.abort());
  return controller.signal;
}

/** Runs until SIGTERM or SIGINT. Each program loads only its own code, since every kilobyte is paid on every node. */
export async function runProgram(name: ProgramName, env: Environment): Promise<void> {
  const signal = stopSignal();
  keepMemorySmall();
  const check = env.PODPATH_CHECK_NAMESPACE;
  if (name === 'node' && check) await (await import('./mailbox/run.ts')).runNodeOfCheck(check, env, signal);
  if (name === 'node' && !check) await (await import('./node/run.ts')).runNode(env, signal);
  if (name === 'probe') await (await import('./pod/run.ts')).runProbe(env, signal);
  if (name === 'cluster') await (await import('./cluster/run.ts')).runCluster(env, signal);
}

/** The first report that the program would send, with its chunks opened for reading. It needs no URL and no token. */
export async function dryRun(name: ProgramName, env: Environment): Promise<string> {
  if (name === 'probe') throw new Error('the probe sends no reports: use --dry-run with node or cluster');
  const report =
    name === 'node'
      ? await (await import('./node/run.ts')).previewNode(env)
      : await (await import('./cluster/run.ts')).previewCluster(env);
  const chunks = report.chunks?.map(({ fact, json }) => ({ fact, entries: JSON.parse(json) }));
  return JSON.stringify({ ...report, chunks }, undefined, 2);
}
