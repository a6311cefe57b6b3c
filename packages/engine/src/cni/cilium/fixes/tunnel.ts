import semver from 'semver';
import type { FixStep } from '../../../finding.ts';
import type { FixText, Mtus, PortChange } from '../../shared/fixes.ts';
import type { Network } from '../../types.ts';
import { ciliumSetting } from './settings.ts';

/** Cilium is told the underlay's MTU, and subtracts its overhead. */
export function keepMtu(cni: Network, text: FixText, { underlay }: Mtus): FixStep[] {
  return [ciliumSetting(cni, text, { MTU: underlay })];
}

/** The port of its WireGuard cannot be changed. */
export function movePort(cni: Network, text: FixText, { tunnel, port }: PortChange): FixStep[] {
  return tunnel.kind === 'wireguard' ? [] : [ciliumSetting(cni, text, { tunnelPort: port })];
}

export function encapsulate(cni: Network, text: FixText): FixStep[] {
  // Charts before 1.14 have no `routingMode`, and Helm ignores a value that a chart does not know.
  const isOld = semver.satisfies(cni.version ?? '', '<1.14.0');
  const mode = isOld ? ['tunnel', 'vxlan'] : ['routingMode', 'tunnel'];
  return [ciliumSetting(cni, text, Object.fromEntries([mode, ['autoDirectNodeRoutes', false]]))];
}
