import { type ReactNode, type SyntheticEvent, useId, useRef, useState } from 'react';
import { useAction } from '../api/queries.ts';
import { Form, type Values } from './form.tsx';

interface DialogButtonProps {
  label: ReactNode;
  title: string;
  className?: string;
  children(close: () => void): ReactNode;
}

/** A request that is under way cannot be called back, so closing would only hide what comes of it. */
function stayWhileBusy(event: SyntheticEvent<HTMLDialogElement>): void {
  if (event.currentTarget.querySelector('[aria-busy="true"]')) event.preventDefault();
}

/** A button that opens a modal dialog. The content starts afresh each time. */
export function DialogButton({ label, title, className, children }: DialogButtonProps): ReactNode {
  const id = useId();
  const dialog = useRef<HTMLDialogElement | null>(null);
  const [open, setOpen] = useState(false);

  function show(element: HTMLDialogElement | null): void {
    dialog.current = element;
    if (element && !element.dataset.shown) {
      element.dataset.shown = 'true';
      element.showModal();
    }
  }

  return (
    <>
      <button type="button" className={className} onClick={() => setOpen(true)}>
        {label}
      </button>
      {open && (
        <dialog
          ref={show}
          aria-labelledby={id}
          onClose={() => setOpen(false)}
          onCancel={stayWhileBusy}
          // A browser lets a page refuse only the first cancel event, so the key is stopped too.
          onKeyDown={(event) => event.key === 'Escape' && stayWhileBusy(event)}
        >
          <h2 id={id}>{title}</h2>
          {children(() => dialog.current?.close())}
        </dialog>
      )}
    </>
  );
}

interface ConfirmProps {
  verb: string;
  title: string;
  act(): Promise<unknown>;
  /** What follows from it. */
  children: string;
}

function ConfirmForm({ verb, act, children, close }: ConfirmProps & { close(): void }): ReactNode {
  const action = useAction<unknown, Values>(() => act().then(close));
  return (
    <Form action={action} submit={verb} cancel={close} danger>
      <p>{children}</p>
    </Form>
  );
}

/** For what cannot be undone. */
export function ConfirmButton(props: ConfirmProps): ReactNode {
  return (
    <DialogButton label={props.verb} title={props.title}>
      {(close) => <ConfirmForm {...props} close={close} />}
    </DialogButton>
  );
}
