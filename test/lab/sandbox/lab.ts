import { Doorway } from './doorway.ts';
import { Namespace } from './namespace.ts';

/** Owns namespaces, and so everything in them. */
export class Lab {
  private readonly namespaces: Namespace[] = [];
  private readonly doorways = new Map<Namespace, Doorway>();
  private readonly closers: (() => Promise<unknown>)[] = [];

  /** A machine with only a loopback device, or a pod on `host`. */
  async namespace(name: string, host?: Namespace): Promise<Namespace> {
    const namespace = await Namespace.create(name, host);
    this.namespaces.push(namespace);
    return namespace;
  }

  doorway(namespace: Namespace): Doorway {
    const doorway = this.doorways.get(namespace) ?? new Doorway(namespace);
    this.doorways.set(namespace, doorway);
    return doorway;
  }

  /** The last lines from each program whose name matches. */
  logs(names = /./, lines = 15): string {
    return this.namespaces
      .flatMap((namespace) => namespace.processes)
      .filter(({ name, output }) => names.test(name) && output)
      .map(({ name, output }) => `--- ${name}\n${output.trimEnd().split('\n').slice(-lines).join('\n')}`)
      .join('\n');
  }

  /** For what lies outside the namespaces. It runs when they are gone. */
  onClose(closer: () => Promise<unknown>): void {
    this.closers.push(closer);
  }

  async close(): Promise<void> {
    for (const doorway of this.doorways.values()) doorway.close();
    await Promise.all(this.namespaces.map((namespace) => namespace.destroy()));
    await Promise.all(this.closers.map((closer) => closer()));
  }
}
