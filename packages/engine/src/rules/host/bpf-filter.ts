// The reverse-path filter where BPF forwards. BPF hands the kernel packets on devices that no route would pick, which
// the walk cannot see.
import type { Setting } from '@podpath/snapshot/wire';
import { type Attachment, type BpfDevices, type Cni, knownDevice } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { type NodeCommands, onNodes, sh, writeFile } from '../../fixes/index.ts';
import { type ClusterView, listOf, memoize, type Probe, TO_PODS } from '../../view/index.ts';
import type { Suspect } from '../rule.ts';
import { touching } from '../suspects.ts';

const DEVICE_KEY = /^net\.ipv4\.conf\.([^.]+)\.rp_filter$/;
const STRICT = '1';
const SAVED = '/run/podpath-rp-filter.saved';
/** systemd reads the files in name order, and the last pattern that matches a device wins. */
const LASTING_FILE = '/etc/sysctl.d/99-zzz-pod-devices.conf';

export const SEE_THE_COUNTER = 'See `nstat -az TcpExtIPReversePathFilter` rise while a probe fails.';

interface Filter extends Setting {
  device: string;
}

export interface BpfFiltering extends Suspect {
  at: Attachment;
  /** The settings to turn off. */
  filters: Filter[];
}

export const keyOf = (device: string): string => `net.ipv4.conf.${device.replaceAll('.', '/')}.rp_filter`;

const filtersOn = memoize((settings: readonly Setting[]): Filter[] =>
  settings.flatMap(({ key, value }) => {
    const device = value === '0' ? undefined : DEVICE_KEY.exec(key)?.[1];
    return device === undefined ? [] : [{ key, value, device }];
  }),
);

/** Reporters sum up the pods' devices under one pattern. A pasted `sysctl -a` has each by name. */
function isPodDevice({ bpfDevices }: Attachment, device: string): boolean {
  return device === bpfDevices?.pods || knownDevice(device)?.each === 'pod';
}

function listFilters(filters: readonly Filter[]): string {
  return listOf(filters.map(({ key, value }) => `${key} = ${value}`));
}

/**
 * The route back to a pod leads out of the router's device, not the pod's own. On a device without an address, such as
 * a pod's, the kernel then drops in loose mode too. So the pod loses its own host, which its gateway probe shows.
 */
function onPodDevices(view: ClusterView, at: Attachment, filters: Filter[], failing: readonly Probe[]): BpfFiltering[] {
  const { node, bpfDevices } = at;
  if (!bpfDevices || bpfDevices.hasPodRoutes) return [];
  const seen = filters.filter(({ device }) => device === 'all' || isPodDevice(at, device));
  const isCollected = (): boolean =>
    node.entries('sysctls')?.some(({ key }) => isPodDevice(at, DEVICE_KEY.exec(key)?.[1] ?? '')) === true;
  // Whatever set the filter on the other devices has probably set it on the pods' too.
  const hints = seen.length > 0 || isCollected() ? seen : filters;
  if (hints.length === 0) return [];
  const reachesHost = view.probes.passes({ kind: 'pod', from: node.name, to: node.name, family: 4 });
  const failures = reachesHost ? [] : touching(failing, node.name, [...TO_PODS, 'egress']);
  const explains = failures.filter(({ family }) => family === 4);
  if (seen.length === 0 && (reachesHost !== false || explains.length === 0)) return [];
  const unseen =
    seen.length === 0 ? ` The pods' devices (${bpfDevices.pods}) were not collected, and may have it too.` : '';
  const text = `${node.name} has ${listFilters(hints)}.${unseen} The pods' devices (${bpfDevices.pods}) need 0: they have no address and no route, so even the loose filter drops what pods hand to the host.`;
  const doubt = seen.length > 0 && reachesHost === false ? undefined : SEE_THE_COUNTER;
  return [{ node: node.name, at, filters, text, explains, doubt }];
}

function onOtherDevices(cni: Cni, at: Attachment, filters: Filter[], failing: readonly Probe[]): BpfFiltering[] {
  const { node } = at;
  // The kernel takes the higher of a device's value and that of `all`, so a loose `all` loosens every device.
  if (Number(node.sysctl(keyOf('all'))) > Number(STRICT)) return [];
  const strict = filters.filter(({ device, value }) => value === STRICT && device !== 'default');
  const explains = touching(failing, node.name, [...TO_PODS, 'egress']).filter(({ family }) => family === 4);
  if (strict.length === 0 || explains.length === 0) return [];
  const text = `${node.name} has ${listFilters(strict)}. ${cni.title} needs 0 on its devices.`;
  return [{ node: node.name, at, filters, text, explains, doubt: SEE_THE_COUNTER }];
}

export function bpfFiltering(cni: Cni, at: Attachment, failing: readonly Probe[]): BpfFiltering[] {
  const settings = at.family === 4 ? at.node.entries('sysctls') : undefined;
  const filters = (settings ? filtersOn(settings) : []).filter(
    ({ device }) => ['all', 'default', at.bpfDevices?.pods].includes(device) || cni.owns.device(device),
  );
  if (filters.length === 0) return [];
  const onPods = onPodDevices(cni.view, at, filters, failing);
  if (onPods.some(({ explains }) => explains.length > 0)) return onPods;
  const onOthers = onOtherDevices(cni, at, filters, failing);
  return onOthers.length > 0 ? onOthers : onPods;
}

/** Pods come and go, so their devices are found when the step runs, and their values are saved first. */
function turnOffOnPods({ pods }: BpfDevices): Pick<NodeCommands, 'commands' | 'undo'> {
  const pattern = `^net.ipv4.conf.${pods.replace('*', '.*')}.rp_filter$`;
  return {
    commands: [sh`sysctl -a -r ${pattern} > ${SAVED}`, sh`sed 's/=.*/= 0/' ${SAVED} | sysctl -e -p -`],
    undo: [sh`sysctl -e -p ${SAVED}`],
  };
}

function turnOff({ node, at, filters }: BpfFiltering): NodeCommands[] {
  const named = filters.filter(({ device }) => !at.bpfDevices || !isPodDevice(at, device));
  const arePodsClear = named.length === filters.length && at.node.sysctl(keyOf(at.bpfDevices?.pods ?? '')) === '0';
  return [
    ...named.map(({ key, value }) => ({
      node,
      commands: [sh`sysctl -w ${`${key}=0`}`],
      undo: [sh`sysctl -w ${`${key}=${value}`}`],
    })),
    ...(at.bpfDevices && !arePodsClear ? [{ node, ...turnOffOnPods(at.bpfDevices) }] : []),
  ];
}

/** systemd applies the patterns to each device as it appears. The dash lets a pattern match nothing. */
function keepOff({ node, at: { bpfDevices }, filters }: BpfFiltering): NodeCommands {
  const patterns = bpfDevices ? [bpfDevices.pods, bpfDevices.others].map((pattern) => `-${keyOf(pattern)}`) : [];
  const named = filters.filter(({ device }) => !bpfDevices || device === 'all' || device === 'default');
  const lines = [...patterns, ...named.map(({ key }) => key)].map((key) => `${key} = 0`);
  return { node, commands: writeFile(LASTING_FILE, lines), undo: [sh`rm ${LASTING_FILE}`] };
}

export function bpfFilterFix(suspects: readonly BpfFiltering[]): FixStep[] {
  const isWide = suspects.some(({ filters }) => filters.some(({ device }) => device === 'all' || device === 'default'));
  const disruption = isWide
    ? 'Interfaces that rely on `all` or `default` lose this check against forged sources. Set it on them by name.'
    : "None. The node's own interfaces keep their filter.";
  const verify = "A new pod's device has rp_filter = 0, also after `systemctl restart systemd-sysctl`.";
  return [
    ...onNodes({ purpose: 'now', title: 'Turn the filter off', disruption }, suspects.flatMap(turnOff)),
    ...onNodes(
      {
        purpose: 'lasting',
        title:
          "Keep it off for new pods and after a reboot: from version 245, systemd's defaults set it on every new device",
        disruption,
        verify,
      },
      suspects.map(keepOff),
    ),
  ];
}
