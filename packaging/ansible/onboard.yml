# Installs the agent on the inventory's switches, and waits until each is connected to the controller:
#   ansible-playbook -i inventory.ini onboard.yml -e server=10.240.3.201 -e certificates=/path/to/certificates
# `certificates` holds cas.pem, and for each switch NAME/cert.pem and NAME/key.pem. `packages` is the directory
# that `make deb` wrote. Running it again changes only what differs, so it also upgrades and rotates certificates.
- name: Onboard SONiC switches to a uCentral controller
  hosts: switches
  become: true
  gather_facts: false
  vars:
    packages: "{{ playbook_dir }}/../../dist"
    upload: /var/cache/ucentral-agent.deb
  tasks:
    - name: Read the architecture
      ansible.builtin.command: dpkg --print-architecture
      register: architecture
      changed_when: false

    - name: Find the package
      ansible.builtin.set_fact:
        package_files: "{{ query('fileglob', packages ~ '/ucentral-agent_*_' ~ architecture.stdout ~ '.deb') }}"

    - name: Check the variables
      ansible.builtin.assert:
        that: [server is defined, certificates is defined, package_files | length == 1]
        fail_msg: Set server and certificates, and keep one package for {{ architecture.stdout }} in {{ packages }}
        quiet: true

    - name: Copy the package
      ansible.builtin.copy:
        src: "{{ package_files[0] }}"
        dest: "{{ upload }}"
        mode: "0644"

    - name: Install the package
      ansible.builtin.command: dpkg --skip-same-version -i {{ upload }}
      register: installed
      changed_when: "'Setting up' in installed.stdout"
      environment:
        LC_ALL: C

    - name: Copy the certificates
      ansible.builtin.copy:
        src: "{{ certificates }}/{{ item.file }}"
        dest: /etc/ucentral/{{ item.file | basename }}
        mode: "{{ item.mode }}"
      diff: false
      loop:
        - {file: cas.pem, mode: "0644"}
        - {file: "{{ inventory_hostname }}/cert.pem", mode: "0644"}
        - {file: "{{ inventory_hostname }}/key.pem", mode: "0600"}

    - name: Set the controller
      ansible.builtin.command:
        argv: [config, ucentral-client, server, "{{ server }}"]
      register: setting
      changed_when: "'unchanged' not in setting.stdout"

    - name: Check the feature
      ansible.builtin.command: ucentral-agent doctor --json
      register: doctor
      changed_when: false
      failed_when: not doctor.stdout

    - name: Enable the feature, and save the configuration
      ansible.builtin.command: "{{ item }}"
      when: (doctor.stdout | from_json).checks | selectattr('name', '==', 'feature') | rejectattr('result', '==', 'ok') | list | length > 0
      changed_when: true
      loop:
        - ucentral-agent package register
        - config feature state ucentral enabled
        - config feature autorestart ucentral enabled
        - config save -y

    - name: Wait until doctor finds the switch healthy and connected
      ansible.builtin.command: ucentral-agent doctor
      register: verdict
      changed_when: false
      until: verdict.rc == 0 and 'connected to' in verdict.stdout
      retries: 30
      delay: 3
