import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseCniFile, parseSubnetEnv } from '@podpath/snapshot/parse';
import type { Collected, NodeEntries } from '@podpath/snapshot/wire';
import { codeOf } from '../support/log.ts';
import { factFrom } from './run.ts';

/** k3s ignores the usual folder while its own flannel is in use, so its folder comes first. */
const CNI_FOLDERS = ['var/lib/rancher/k3s/agent/etc/cni/net.d', 'etc/cni/net.d'];
/** What a container runtime loads. The same folder holds kubeconfigs, which are never opened. */
const CNI_FILE = /\.(conf|conflist|json)$/;

/** The machine's own files, which a container sees under a prefix. */
export class HostFiles {
  readonly #root: string;

  constructor(root: string) {
    this.#root = root;
  }

  resolvConf(): string {
    return this.#read(this.#mountedOrOwn('etc/resolv.conf'));
  }

  subnetEnv(): string {
    return this.#read(join(this.#root, 'run/flannel/subnet.env'));
  }

  cniFiles(): { name: string; text: string }[] {
    const present = CNI_FOLDERS.map((folder) => join(this.#root, folder)).filter(existsSync);
    if (present.length === 0) throw new Error('there is no /etc/cni/net.d');
    for (const folder of present) {
      const names = readdirSync(folder).filter((name) => CNI_FILE.test(name));
      if (names.length > 0) return names.sort().map((name) => ({ name, text: this.#read(join(folder, name)) }));
    }
    return [];
  }

  /** Never the container's own, which describes the image. */
  osImage(): string | undefined {
    const path = join(this.#root, 'etc/os-release');
    return /^PRETTY_NAME="?([^"\n]+)/m.exec(readIfPossible(path) ?? '')?.[1];
  }

  /** A file under /proc, which is the same inside a container and out. */
  kernelValue(path: string): string | undefined {
    return readIfPossible(this.#mountedOrOwn(join('proc', path)));
  }

  #mountedOrOwn(path: string): string {
    const mounted = join(this.#root, path);
    return existsSync(mounted) ? mounted : join('/', path);
  }

  #read(path: string): string {
    try {
      return readFileSync(path, 'utf8');
    } catch (error) {
      throw new Error(`cannot read ${path} (${codeOf(error)})`);
    }
  }
}

export async function cniFacts(files: HostFiles): Promise<Collected<NodeEntries>> {
  return {
    cniFiles: await factFrom(() => files.cniFiles().map(({ name, text }) => parseCniFile(name, text))),
    subnetEnv: await factFrom(() => parseSubnetEnv(files.subnetEnv())),
  };
}

export function readIfPossible(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8').trim();
  } catch {
    return undefined;
  }
}
