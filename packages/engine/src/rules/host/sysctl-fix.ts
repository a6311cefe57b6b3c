import type { FixStep } from '../../finding.ts';
import { NO_DISRUPTION, type NodeCommands, onNodes, sh, writeFile } from '../../fixes/index.ts';
import { systemOf } from '../../fixes/no-shell/systems.ts';
import { type ClusterView, distinct, groupBy } from '../../view/index.ts';

export interface SysctlChange {
  node: string;
  key: string;
  value: string;
}

/** `sysctl --system` reads this file after every other, so a line in it would win. */
const READ_LAST = '/etc/sysctl.conf';

function setNow(view: ClusterView, { node, key, value }: SysctlChange): NodeCommands {
  const set = (to: string): string => sh`sysctl -w ${`${key}=${to}`}`;
  const before = view.node(node)?.sysctl(key);
  if (before !== undefined) return { node, commands: [set(value)], undo: [set(before)] };
  if (!hasShell(view, node)) return { node, commands: [set(value)] };
  const saved = `/run/${key.replaceAll('/', '.')}.before`;
  return { node, commands: [sh`sysctl ${key} > ${saved}`, set(value)], undo: [sh`sysctl -p ${saved}`] };
}

function hasShell(view: ClusterView, name: string): boolean {
  const node = view.node(name);
  return !node || !systemOf(node);
}

function silenceRivals(node: string, key: string): NodeCommands {
  // In a pattern, a dot also matches the slash that may stand for it.
  const line = ` *-\\?${key.replace(/[^\w-]/g, '.')} *=`;
  const edit = (script: string): string => sh`[ ! -f ${READ_LAST} ] || sed -i --follow-symlinks ${script} ${READ_LAST}`;
  return { node, commands: [edit(`s/^${line}/#podpath &/`)], undo: [edit(`s/^#podpath \\(${line}\\)/\\1/`)] };
}

/** Sets kernel settings, and keeps them. Files are read by name, and `zz-` comes after `99-` and `k8s.conf` alike. */
export function sysctlFix(view: ClusterView, topic: string, changes: readonly SysctlChange[]): FixStep[] {
  const path = `/etc/sysctl.d/zz-${topic}.conf`;
  const keys = distinct(changes.map(({ key }) => key));
  const what = keys.length === 1 ? keys.join() : 'the kernel settings';
  const now = changes.map((change) => setNow(view, change));
  const rivals = changes.filter(({ node }) => hasShell(view, node)).map(({ node, key }) => silenceRivals(node, key));
  const lasting = [...groupBy(changes, ({ node }) => node)].map(([node, own]) => ({
    node,
    commands: writeFile(path, distinct(own.map(({ key, value }) => `${key} = ${value}`))),
    undo: [sh`rm ${path}`],
  }));
  const verify =
    'The last value that `sysctl --system` prints for it is this one. ufw and tuned have sysctl files of their own.';
  return [
    ...onNodes({ purpose: 'now', title: `Set ${what}`, disruption: NO_DISRUPTION }, now),
    ...onNodes({ purpose: 'lasting', title: 'Keep it after a reboot', disruption: NO_DISRUPTION, verify }, [
      ...lasting,
      ...rivals,
    ]),
  ];
}
