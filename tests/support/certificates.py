import subprocess


def make_certificates(folder):
    """A CA with a server's and a client's certificate, and a stranger who signs its own."""
    folder.mkdir(exist_ok=True)
    for name, signer in (("ca", None), ("stranger", None), ("server", "ca"), ("client", "ca")):
        command = f"""openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2
            -subj /CN={name} -keyout {name}.key -out {name}.crt"""
        if signer:
            command += f" -CA {signer}.crt -CAkey {signer}.key -addext subjectAltName=IP:127.0.0.1,DNS:{name}"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder
