// The systems whose nodes have no shell, and each one's own way to do what a command is for.
import type { FixStep } from '../../finding.ts';
import type { NodeView } from '../../view/index.ts';
import { sh } from '../shell.ts';
import type { Intent } from './intent.ts';

export interface Way {
  commands: string[];
  /** For a step whose own undo the system cannot follow, such as the removal of a file. */
  undo?: string[];
}

export interface System {
  name: string;
  runOn: FixStep['runOn'];
  /** Ends the title of a step that is done in the system's own way. */
  how: string;
  /** What comes nearest, for a step that has no way. */
  nearest: string;
  wayTo(intent: Intent, nodes: readonly NodeView[]): Way | undefined;
}

export function osImageOf(node: NodeView): string {
  return node.kube?.versions.os ?? node.entries('host')?.[0]?.osImage ?? '';
}

/** Talos gained the `EthernetConfig` document and the `EthernetStatus` resource in 1.10. */
function hasEthernetConfig(node: NodeView): boolean {
  return !/\bv1\.\d\./.test(osImageOf(node));
}

function talosReading(words: string[], nodes: readonly NodeView[]): string | undefined {
  const [program, ...rest] = words;
  const line = words.join(' ');
  if (line === 'ip -brief addr') return 'get addresses';
  if (line === 'ip -brief link') return 'get links';
  if (line === 'ip -s link') return 'read /proc/net/dev';
  if (/^ip( -[46])? route( show)?$/.test(line)) return 'get routes';
  if (program === 'ss') return 'netstat --listening --tcp --udp --programs';
  if (program === 'dmesg') return 'dmesg';
  if (program !== 'ethtool' || rest.length !== 2) return undefined;
  const [flag, device = ''] = rest;
  if (flag === '-i') return sh`get links ${device} --output=yaml`;
  return flag === '-k' && nodes.every(hasEthernetConfig) ? sh`get ethernetstatus ${device} --output=yaml` : undefined;
}

function talosWay(intent: Intent, nodes: readonly NodeView[]): Way | undefined {
  const talosctl = sh`talosctl --nodes=${nodes.map(({ name, kube }) => kube?.internalIps[0] ?? name).join()}`;
  const patch = (config: object): string[] => [
    `${talosctl} ${sh`patch machineconfig --mode=no-reboot --patch=${JSON.stringify(config)}`}`,
  ];
  switch (intent.kind) {
    case 'sysctls':
      return { commands: patch({ machine: { sysctls: intent.values } }) };
    case 'modules': {
      const modules = (more: object): string[] =>
        patch({ machine: { kernel: { modules: intent.names.map((name) => ({ name, ...more })) } } });
      return { commands: modules({}), undo: modules({ $patch: 'delete' }) };
    }
    case 'offload': {
      const features = { [intent.feature]: intent.on };
      const commands = patch({ apiVersion: 'v1alpha1', kind: 'EthernetConfig', name: intent.device, features });
      return nodes.every(hasEthernetConfig) ? { commands } : undefined;
    }
    case 'keep-offload':
      return nodes.every(hasEthernetConfig) ? { commands: [] } : undefined;
    case 'restart':
      return intent.service === 'kubelet' ? { commands: [`${talosctl} service kubelet restart`] } : undefined;
    case 'other': {
      const reading = talosReading(intent.words, nodes);
      return reading ? { commands: [`${talosctl} ${reading}`] } : undefined;
    }
  }
}

function bottlerocketWay(intent: Intent): Way | undefined {
  const set = (kernel: object): string => sh`apiclient set --json ${JSON.stringify({ kernel })}`;
  // The admin container, which is off by default, is the only way to the host's own programs.
  const onHost = (words: string[]): string[] => [
    'apiclient set host-containers.admin.enabled=true',
    sh`apiclient exec admin sheltie ${words}`,
  ];
  switch (intent.kind) {
    case 'sysctls':
      return { commands: [set({ sysctl: intent.values })] };
    case 'modules': {
      const modules = (settings: object): string =>
        set({ modules: Object.fromEntries(intent.names.map((name) => [name, settings])) });
      // `autoload` is documented to act at boot, so the modules are loaded by hand as well.
      const commands = [modules({ allowed: true, autoload: true }), ...onHost(['modprobe', '-a', ...intent.names])];
      return { commands, undo: [modules({ autoload: false })] };
    }
    case 'restart':
      return { commands: onHost(['systemctl', 'restart', intent.service]) };
    default:
      return undefined;
  }
}

const TALOS: System = {
  name: 'Talos',
  runOn: 'elsewhere',
  how: "with talosctl; put any patch in the machine config's source too",
  nearest: 'change the machine config (`talosctl edit machineconfig`), or look with `talosctl list`, `read` and `logs`',
  wayTo: talosWay,
};

const BOTTLEROCKET: System = {
  name: 'Bottlerocket',
  runOn: 'nodes',
  how: "in the control container; put any setting in the nodes' user data too",
  nearest:
    'change a setting (`apiclient get settings` lists them), run a bootstrap container, or look with `sheltie` in the admin container',
  wayTo: bottlerocketWay,
};

export function systemOf(node: NodeView): System | undefined {
  return [TALOS, BOTTLEROCKET].find(({ name }) => osImageOf(node).startsWith(name));
}
