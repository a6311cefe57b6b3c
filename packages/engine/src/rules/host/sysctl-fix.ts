import type { FixStep } from '../../finding.ts';
import { NO_DISRUPTION, onNodes, sh, writeFile } from '../../fixes/index.ts';
import { type ClusterView, distinct, groupBy } from '../../view/index.ts';

export interface SysctlChange {
  node: string;
  key: string;
  value: string;
}

/** Sets kernel settings, and keeps them in a file that is read after the distribution's own. */
export function sysctlFix(view: ClusterView, topic: string, changes: readonly SysctlChange[]): FixStep[] {
  const path = `/etc/sysctl.d/99-zz-${topic}.conf`;
  const keys = distinct(changes.map(({ key }) => key));
  const what = keys.length === 1 ? keys.join() : 'the kernel settings';
  const now = changes.map(({ node, key, value }) => {
    const before = view.node(node)?.sysctl(key);
    const undo = before === undefined ? [] : [sh`sysctl -w ${`${key}=${before}`}`];
    return { node, commands: [sh`sysctl -w ${`${key}=${value}`}`], undo };
  });
  const lasting = [...groupBy(changes, ({ node }) => node)].map(([node, own]) => ({
    node,
    commands: writeFile(path, distinct(own.map(({ key, value }) => `${key} = ${value}`))),
    undo: [sh`rm ${path}`],
  }));
  const verify = '`sysctl --system` ends with this value; if not, /etc/sysctl.conf sets another.';
  return [
    ...onNodes({ purpose: 'now', title: `Set ${what}`, disruption: NO_DISRUPTION }, now),
    ...onNodes({ purpose: 'lasting', title: 'Keep it after a reboot', disruption: NO_DISRUPTION, verify }, lasting),
  ];
}
