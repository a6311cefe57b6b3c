import {
  type ChannelType,
  type Destination,
  type DestinationFields,
  describeDestination,
  openDestination,
  sealDestination,
  toDestination,
} from '@podpath/alerts';
import { MissingEncryptionKey } from '@podpath/runtime';
import type { Channel, ChannelPatch, ChannelSpec, OrgContext } from '@podpath/store';
import type { Services } from '../services.ts';

interface SealedDestination {
  columns: Pick<ChannelSpec, 'kind' | 'sealed' | 'target'>;
  /** The signing secret, if it has just been made. */
  secret?: string;
}

/** A channel whose key is lost can still be given a new destination. */
export function readableDestination({ secrets }: Services, channel: Channel): Destination | undefined {
  try {
    return openDestination(secrets, channel);
  } catch (error) {
    if (error instanceof MissingEncryptionKey) return undefined;
    throw error;
  }
}

/** Checks and encrypts the fields, which replace the destination of `channel` if one is given. */
export function sealFields(
  services: Services,
  { orgId }: OrgContext,
  type: ChannelType,
  fields: DestinationFields,
  channel?: Channel,
): SealedDestination {
  const existing = channel && readableDestination(services, channel);
  const destination = toDestination(type, fields, { ...services.settings, existing });
  const isUnchanged = channel && JSON.stringify(destination) === JSON.stringify(existing);
  const sealed = isUnchanged ? channel.sealed : sealDestination(services.secrets, orgId, destination);
  return {
    columns: { kind: destination.kind, sealed, target: describeDestination(destination) },
    secret: destination.kind === 'webhook' && !existing && !fields.secret ? destination.secret : undefined,
  };
}

/** A new destination gets a new chance, if the old one had been disabled. */
export function moveTo(channel: Channel, { columns }: SealedDestination): ChannelPatch {
  return columns.sealed === channel.sealed ? {} : { ...columns, disabledReason: null };
}
