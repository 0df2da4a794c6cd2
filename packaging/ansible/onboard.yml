# Installs the agent on the inventory's switches, and waits until each is connected to the controller:
#   ansible-playbook -i inventory.ini onboard.yml -e server=192.168.10.20 -e certificates=/path/to/certificates
# `certificates` holds cas.pem, and for each switch NAME/cert.pem and NAME/key.pem. `packages` is the directory
# that `make deb` wrote. Running it again changes only what differs, so it also upgrades and rotates certificates.
- name: Onboard SONiC switches to a uCentral controller
  hosts: switches
  become: true
  gather_facts: false
  vars:
    packages: "{{ playbook_dir }}/../../dist"
  tasks:
    - name: Check the variables
      ansible.builtin.assert:
        that: [server is defined, certificates is defined]
        fail_msg: Set server and certificates
        quiet: true

    - name: Install the agent
      ansible.builtin.import_tasks: ../../examples/ansible/tasks/install.yml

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

    - name: Enable the agent
      ansible.builtin.import_tasks: ../../examples/ansible/tasks/enable.yml

    - name: Wait until doctor finds the switch healthy and connected
      ansible.builtin.command: ucentral-agent doctor
      register: verdict
      changed_when: false
      until: verdict.rc == 0 and 'connected to' in verdict.stdout
      retries: 30
      delay: 3
