import type { Call } from '../../support/service.ts';
import type { BusyCluster } from './stage.ts';

export async function ask(call: Call, path: string): Promise<{ outcome?: string }> {
  const { status, body } = await call('GET', path);
  if (status !== 200) throw new Error(`${path} answered ${JSON.stringify(body)}`);
  return body;
}

/** The requests that read the most facts. Each turn asks of other nodes. */
export function questionsOf({ cluster, model }: BusyCluster, call: Call, since: number) {
  const base = `/v1/clusters/${cluster.name}`;
  return {
    async trace(turn: number): Promise<void> {
      const from = model.machine((3 + turn * 37) % model.machines.length).podAddress(9);
      const { namespace, name } = model.workloads[2 + turn] ?? {};
      const traced = await ask(call, `${base}/trace?from=${from}&to=${namespace}/${name}`);
      if (traced.outcome !== 'delivered') throw new Error(`a trace went wrong: ${JSON.stringify(traced)}`);
    },
    timeline: () => ask(call, `${base}/changes?limit=1`),
    diff: () => ask(call, `${base}/diff?from=${new Date(since).toISOString()}`),
  };
}
