function logIn(given) {
  location.replace(`/?token=${encodeURIComponent(given)}${location.hash}`);
}

function showLogin() {
  const wasRefused = new URLSearchParams(location.search).has('token');
  const kept = sessionStorage.getItem('token');
  if (kept && !wasRefused) return logIn(kept);
  sessionStorage.removeItem('token');
  const field = h('input', {type: 'password', required: true, autofocus: true, 'aria-label': 'Token'});
  const onsubmit = event => {
    event.preventDefault();
    logIn(field.value.trim());
  };
  document.getElementById('app').append(
      h('form', {class: 'panel login', onsubmit}, brand(),
        wasRefused && h('div', {class: 'banner bad', role: 'alert'}, 'That token is not this cluster’s.'),
        h('p', {}, 'Open the link that ', h('code', {}, 'millrace ui'), ' prints, or enter a token.'), field,
        h('button', {class: 'primary info'}, 'Log in')));
}

applyTheme();
showLogin();
