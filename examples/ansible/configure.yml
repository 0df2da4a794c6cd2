# Installs the agent on the inventory's switches, and puts each one's document in force:
#   ansible-playbook -i inventory.ini configure.yml --check --diff
#   ansible-playbook -i inventory.ini configure.yml
# `packages` is the directory that `make deb` wrote, and `document` is a file of YAML or JSON.
- name: Configure SONiC switches from documents
  hosts: switches
  become: true
  gather_facts: false
  # One switch goes first, and a failure stops the switches that have not begun.
  serial: [1, 25%]
  max_fail_percentage: 0
  vars:
    packages: "{{ playbook_dir }}/../../dist"
    document: "{{ playbook_dir }}/documents/{{ inventory_hostname }}.yaml"
  tasks:
    - name: Read the document
      ansible.builtin.set_fact:
        # Without the filter, Ansible would take JSON apart and send it on as Python.
        document_text: "{{ lookup('file', document, rstrip=false) | string }}"
      # A document can hold passwords, so the tasks that handle it keep out of the logs. The agent's answers have none.
      no_log: true

    - name: Install the agent
      ansible.builtin.import_tasks: tasks/install.yml

    - name: Enable the agent
      ansible.builtin.import_tasks: tasks/enable.yml
      when: not (ansible_check_mode and package_differs)

    - name: Say that there is no plan yet
      ansible.builtin.debug:
        msg: The document is not checked, because this version of the agent does not run on the switch yet
      changed_when: true
      when: ansible_check_mode and (package_differs or feature_differs)

    - name: Put the document in force
      when: not (ansible_check_mode and (package_differs or feature_differs))
      block:
        - name: Wait for the agent to start
          ansible.builtin.command: ucentral-agent history
          register: started
          until: started.rc == 0
          retries: 30
          delay: 2
          changed_when: false
          when: package_differs or feature_differs

        - name: Plan the document
          ansible.builtin.command:
            cmd: ucentral-agent plan - --exit-code
            stdin: "{{ document_text | string }}"
          register: plan
          changed_when: false
          failed_when: false
          check_mode: false
          no_log: true

        - name: Judge the plan
          ansible.builtin.assert:
            that: plan.rc in [0, 3]
            fail_msg: "{{ plan.stderr_lines + [plan.msg] }}"
            quiet: true
          changed_when: plan.rc == 3 and ansible_check_mode

        - name: Show the plan
          ansible.builtin.debug:
            msg: "{{ plan.stdout_lines + plan.stderr_lines }}"
          when: plan.rc == 3 and ansible_diff_mode

        - name: Apply the document
          ansible.builtin.command:
            cmd: ucentral-agent apply -
            stdin: "{{ document_text | string }}"
          register: applied
          changed_when: applied.rc == 0
          failed_when: false
          no_log: true
          when: plan.rc == 3 and not ansible_check_mode

        - name: Judge the outcome
          ansible.builtin.assert:
            that: applied.rc == 0
            success_msg: "{{ applied.stdout_lines + applied.stderr_lines }}"
            fail_msg: "{{ applied.stdout_lines + applied.stderr_lines + [applied.msg] }}"
          when: applied is not skipped
