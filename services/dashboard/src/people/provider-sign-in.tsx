import type { Me, ProviderChoice } from '@podpath/api/types';
import { type ReactNode, useEffect, useState } from 'react';
import { request, withQuery } from '../api/client.ts';
import { storeSession } from '../api/key.ts';
import { SLOW_REFRESH_MS, useAction, useGet } from '../api/queries.ts';
import { FieldError } from '../lib/field-error.ts';
import { Field, Form, type Values } from '../ui/form.tsx';

const ORG_ITEM = 'podpath.org';

function here(): string {
  return location.pathname + location.search + location.hash;
}

function loginAddress({ loginUrl }: NonNullable<ProviderChoice['provider']>): string {
  return `${loginUrl}&${new URLSearchParams({ next: here() })}`;
}

async function goToProviderOf({ org = '' }: Values): Promise<void> {
  const { provider } = await request<ProviderChoice>('GET', withQuery('/auth/provider', { org }));
  if (!provider) throw new FieldError('org', 'No organisation signs in by that name. Your admin knows it.');
  localStorage.setItem(ORG_ITEM, org);
  location.assign(loginAddress(provider));
}

/** A script cannot see the session's cookie, so it asks the service whether the browser has one. */
function useSessionIfAny(): void {
  useEffect(() => {
    request<Me>('GET', '/v1/me', undefined, null).then(
      ({ key }) => storeSession(key.id),
      () => {},
    );
  }, []);
}

export function ProviderSignIn(): ReactNode {
  useSessionIfAny();
  // The link of an alert already says whose incident it is.
  const org = location.pathname.startsWith('/incidents/') ? undefined : (localStorage.getItem(ORG_ITEM) ?? undefined);
  const provider = useGet<ProviderChoice>('/auth/provider', { org, next: location.pathname }, SLOW_REFRESH_MS).data
    ?.provider;
  const [isChoosing, setChoosing] = useState(false);
  const action = useAction(goToProviderOf);
  if (isChoosing) {
    return (
      <Form action={action} submit="Continue" cancel={() => setChoosing(false)}>
        <Field label="Organisation" name="org" required autoFocus hint="Its sign-in name." />
      </Form>
    );
  }
  return (
    <div className="row">
      {provider && (
        <a className="button primary" href={loginAddress(provider)}>
          Continue with {provider.host}
        </a>
      )}
      <button type="button" className="quiet" onClick={() => setChoosing(true)}>
        {provider ? 'Another organisation' : 'Use single sign-on'}
      </button>
    </div>
  );
}
