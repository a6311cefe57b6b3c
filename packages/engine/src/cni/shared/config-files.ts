import type { CniFile } from '@podpath/snapshot/wire';
import { asText, compareText, field, memoize } from '../../view/index.ts';

/** The settings of the plugin that makes the pod's link. */
export function mainPlugin({ config }: CniFile): unknown {
  const plugins = field(config, 'plugins');
  return Array.isArray(plugins) ? plugins[0] : config;
}

export function pluginOf(file: CniFile): string | undefined {
  return asText(field(mainPlugin(file), 'type'));
}

/** The files of `/etc/cni/net.d` that a runtime would accept. It uses the first. */
export const inRuntimeOrder = memoize((files: readonly CniFile[]): CniFile[] =>
  files
    .filter((file) => /\.(conf|conflist|json)$/.test(file.name) && pluginOf(file) !== undefined)
    .sort((a, b) => compareText(a.name, b.name)),
);
