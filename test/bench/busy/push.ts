import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { entriesOf, type IptablesChain, type Link, type Route } from '@podpath/snapshot/wire';
import { groupBy } from '../../../packages/engine/src/view/lists.ts';
import type { BusyModel } from '../../fleet/busy/model.ts';
import { scratchFolder } from '../../support/process.ts';
import { launchPodpath } from '../../support/service.ts';
import { type Benchmark, type Figure, scaled } from '../benchmark.ts';
import type { Stage } from '../support/stage.ts';
import { cpuSeconds, peakMegabytes } from '../support/usage.ts';
import { busyModel, onStageWithChartHeaps, timed } from './stage.ts';

function iptablesSave(chains: readonly IptablesChain[]): string[] {
  return [...groupBy(chains, ({ table }) => table)].flatMap(([table, own]) => [
    `*${table}`,
    ...own.map(({ name, policy = '-' }) => `:${name} ${policy} [0:0]`),
    ...own.flatMap(({ name, rules }) => rules.map((rule) => `-A ${name} ${rule}`)),
    'COMMIT',
  ]);
}

function routeLine({ destination, gateway, device, onlink }: Route): string {
  return `${destination}${gateway ? ` via ${gateway}` : ''} dev ${device}${onlink ? ' onlink' : ''}`;
}

function linkLines({ name, mtu, mac }: Link, index: number): string {
  return `${index + 1}: ${name}: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu ${mtu} state UP\n    link/ether ${mac}`;
}

/** The three outputs that make a node busy: about 8 MB for each. */
function saveCapture(folder: string, model: BusyModel): void {
  for (const machine of model.machines) {
    const { routes, links } = model.devicesOf(machine);
    const files = {
      'iptables-save': iptablesSave(model.wholeRulesOf(machine).iptables),
      'ip-route': (entriesOf(routes) ?? []).filter(({ table }) => !table).map(routeLine),
      'ip-link': (entriesOf(links) ?? []).map(linkLines),
    };
    const own = join(folder, 'nodes', machine.name);
    mkdirSync(own, { recursive: true });
    for (const [name, lines] of Object.entries(files)) writeFileSync(join(own, `${name}.txt`), `${lines.join('\n')}\n`);
  }
}

async function measure(stage: Stage, folder: string, nodes: number): Promise<Figure[]> {
  const { service } = stage;
  const { token } = (await service.call('POST', '/v1/clusters', { name: 'pushed' })).body;
  const env = { PODPATH_URL: service.url, PODPATH_TOKEN: token, NODE_OPTIONS: '--max-old-space-size=512' };
  const command = launchPodpath(['push', folder], { env });
  const used = { cpu: 0, megabytes: 0 };
  const watch = setInterval(() => {
    used.cpu = cpuSeconds(command.pid) || used.cpu;
    used.megabytes = peakMegabytes(command.pid) || used.megabytes;
  }, 100);
  const pushed = await timed(stage, 'API', () => command.exited).finally(() => clearInterval(watch));
  if ((await command.exited) !== 0) throw new Error(`the push failed: ${command.output().slice(-1000)}`);
  await stage.evaluated();
  const { nodeCount } = (await service.call('GET', '/v1/clusters/pushed')).body;
  return [
    { measure: 'Nodes that were judged', value: nodeCount, unit: '', target: { atLeast: nodes } },
    { measure: 'The push', value: pushed.ms / 1000, unit: 's' },
    { measure: 'Lines of progress', value: command.output().match(/^Read \d+ of/gm)?.length ?? 0, unit: '' },
    { measure: "The command's CPU", value: used.cpu, unit: 's' },
    { measure: "The command's peak memory, with a 512 MB heap", value: used.megabytes, unit: 'MB' },
    { measure: "The API's CPU", value: pushed.cpuMs / 1000, unit: 's' },
    { measure: "The API's peak memory", value: stage.peakMegabytes('api'), unit: 'MB' },
    { measure: "The worker's peak memory", value: stage.peakMegabytes('worker'), unit: 'MB' },
  ];
}

export const push: Benchmark = {
  name: 'push',
  title: '`podpath push` of 1,000 busy nodes, which takes 8 GB of the temporary folder',
  async run(size) {
    const [folder, nodes] = [scratchFolder('busy-capture'), scaled(1000, size, 3)];
    try {
      saveCapture(folder, busyModel(nodes, 'iptables', size));
      return await onStageWithChartHeaps((stage) => measure(stage, folder, nodes));
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  },
};
